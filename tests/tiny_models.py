"""Randomly initialised models of real architectures, with tokenisers trained on the spot."""

import torch
import transformers

from benchmarks.random_models import tokenizer

_SIZE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
# Wide initial weights make the next token depend on the prompt, so that a wrong mask shows.
_DECODER = _SIZE | {"num_key_value_heads": 2, "initializer_range": 0.3}
_DEBERTA = _SIZE | {
    "relative_attention": True,
    "pos_att_type": ["c2p", "p2c"],
    "position_biased_input": False,
    "pooler_hidden_size": 32,
    "initializer_range": 0.1,
}
_GATED = {
    "layer_types": ["linear_attention", "full_attention"],
    "head_dim": 8,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
CONFIGS = {
    "llama": _DECODER,
    "qwen2": _DECODER,
    "mistral": _DECODER | {"sliding_window": 48},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512, "initializer_range": 0.3},
    "ascii": _DECODER,
    "deep": _DECODER | {"num_hidden_layers": 5},
    "gemma": _DECODER | {"head_dim": 8, "tie_word_embeddings": False},
    "lfm2": _DECODER | {"layer_types": ["conv", "full_attention"], "tie_word_embeddings": False},
    "qwen3_next": _DECODER | _GATED | {"mlp_only_layers": [0, 1]},
    "qwen3": _DECODER | {"head_dim": 8},
    "smollm3": _DECODER | {"no_rope_layers": [1, 0], "tie_word_embeddings": False},
    "qwen3_5_text": _DECODER | _GATED,
    "granitemoehybrid": _DECODER
    | {"layer_types": ["mamba", "attention"], "mamba_n_heads": 4, "mamba_d_state": 8}
    | {"mamba_chunk_size": 16, "num_local_experts": 0, "shared_intermediate_size": 64},
    "gpt_oss": _DECODER
    | {"head_dim": 8, "num_local_experts": 2, "num_experts_per_tok": 1, "sliding_window": 48},
    "gemma2": _DECODER
    | {"head_dim": 8, "attn_logit_softcapping": 0.2, "tie_word_embeddings": False},
    "gemma3_text": _DECODER | {"head_dim": 8, "sliding_window": 48, "tie_word_embeddings": False},
    # The items' prompts and chains lie on both sides of this switch.
    "phi3": _DECODER
    | {"original_max_position_embeddings": 190, "max_position_embeddings": 1024}
    | {
        "rope_parameters": {
            "rope_type": "longrope",
            "short_factor": [1.0] * 4,
            "long_factor": [4.0] * 4,
        }
    },
    "opt": _SIZE | {"ffn_dim": 64},
    "deberta": _DEBERTA,
    "deberta-v2": _DEBERTA | {"position_buckets": 32, "share_att_key": True},
    "bert": _SIZE,
    "wide": _SIZE | {"hidden_size": 256, "num_hidden_layers": 3},
    "distilbert": {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 4},
}
ENCODERS = ("deberta", "deberta-v2", "bert", "wide", "distilbert")


def build(family, folder):
    if folder.exists():
        return folder
    is_encoder = family in ENCODERS
    words = tokenizer(sentencepiece=family == "mistral", encoder=is_encoder)
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    kind = {"ascii": "llama", "deep": "llama", "wide": "bert"}.get(family, family)
    config = transformers.AutoConfig.for_model(kind, vocab_size=640, **ids, **CONFIGS[family])
    torch.manual_seed(0)
    if is_encoder:
        # Saved in half precision, which training must not inherit.
        model = transformers.AutoModel.from_config(config).half()
    else:
        model = transformers.AutoModelForCausalLM.from_config(config)
        # Many stop tokens end rows at different steps; the rest must never reach decoding.
        model.generation_config = transformers.GenerationConfig(
            eos_token_id=[2, *range(300, 330)], repetition_penalty=5.0, do_sample=True, top_k=3
        )
    if family == "ascii":  # Some releases of llama.cpp fail on a stray byte.
        model.lm_head.weight.data[[n for n in range(600) if not words.decode([n]).isascii()]] = 0
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder
