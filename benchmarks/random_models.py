"""Models with random weights in real shapes, and tokenisers trained on the spot."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from workbench.bundled import bundled
from workbench.inference.compute.hardware import pick_device

SPECIAL = ["<pad>", "<s>", "</s>", "<|end|>", "<unk>"]
TEMPLATE = (
    "<s>{% for turn in messages %}{{ turn.role }}\n{{ turn.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
QWEN_7B = {
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "vocab_size": 152064,
    "max_position_embeddings": 32768,
}
DEBERTA_BASE = {
    "relative_attention": True,
    "pos_att_type": ["c2p", "p2c"],
    "position_biased_input": False,
    "vocab_size": 50265,
}
_IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def tokenizer(sentencepiece: bool = False, encoder: bool = False, size: int = 600) -> Any:
    core = Tokenizer(models.BPE(unk_token="<unk>"))
    if sentencepiece:
        steps = [pre_tokenizers.Metaspace(), pre_tokenizers.Digits(individual_digits=True)]
        core.pre_tokenizer, core.decoder = pre_tokenizers.Sequence(steps), decoders.Metaspace()
        alphabet = [chr(code) for code in range(10, 127)]
    else:
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    text = bundled("data/starter_chains.jsonl").read_text(encoding="utf-8")
    core.train_from_iterator([text, " 0 1 2" * 200], trainer)
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>" if encoder else "<s> $A", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
        chat_template=None if encoder else TEMPLATE,
    )


def save_decoder(folder: Path, shape: dict) -> Path:
    config = transformers.AutoConfig.for_model("qwen2", **shape, **_IDS)
    torch.manual_seed(0)
    with pick_device():
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    # One token in a hundred ends a chain, so that rows finish at different steps.
    model.generation_config.eos_token_id = list(range(2, config.vocab_size, 100))
    model.save_pretrained(folder)
    tokenizer(size=4000).save_pretrained(folder)
    return folder


def save_encoder(folder: Path, shape: dict) -> Path:
    config = transformers.AutoConfig.for_model("deberta", **shape, **_IDS)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer(encoder=True, size=4000).save_pretrained(folder)
    return folder
