"""Serves a Llama-style transformers model from llama.cpp, for the benchmark and the tests."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def write_gguf(name: str, path: Path, dtype: torch.dtype, splitter: str) -> Path:
    """`splitter` is llama.cpp's name for the tokeniser's way of splitting words."""
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    tokens += [f"[unused{n}]" for n in range(len(tokens), config.vocab_size)]
    special, kinds = tokenizer.added_tokens_decoder, gguf.TokenType
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(tokens))]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in model.named_parameters():
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring pairs, where transformers rotates a head's halves.
            weight = (
                weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        stored = weight.detach().to(dtype if weight.ndim > 1 else torch.float32)
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextmanager
def serving(program: Path | str, weights: Path, *options: object) -> Iterator[str]:
    """Yield the URL of a llama-server on loopback."""
    # Not create_server, whose SO_REUSEADDR can pick a port that llama.cpp may not bind.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", weights.with_suffix(f".{port}.log")
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", port, *options]
    with log.open("w") as output:
        server = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
    try:
        while server.poll() is None:
            with suppress(httpx.HTTPError):
                if httpx.get(f"{url}/health").is_success:
                    break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"llama-server stopped:\n{log.read_text()[-2000:]}")
        yield url
    finally:
        server.kill()
        server.wait()
