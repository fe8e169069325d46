"""Loads and saves an encoder, in the form that plain transformers reads."""

import shutil
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers import PreTrainedTokenizerBase as Tokenizer

from workbench.classifiers.arrays import load_arrays
from workbench.errors import WorkbenchError, first_line, listing
from workbench.inference.compute.checkpoint import Checkpoint, quiet_transformers
from workbench.study.storage.atomic import flush_to_disk


def load_tokenizer(encoder: Checkpoint, max_length: int) -> Tokenizer:
    """The encoder's tokeniser, with `model_max_length` set to what the classifier will read."""
    tokenizer = encoder.load(AutoTokenizer)
    config = encoder.load(AutoConfig)
    if tokenizer.pad_token_id is None or len(tokenizer("")["input_ids"]) != 2:
        raise WorkbenchError(
            f"{encoder.location} lacks an encoder's special tokens. Choose one such as "
            "MoritzLaurer/deberta-v3-base-zeroshot-v2.0."
        )
    limit = tokenizer.model_max_length
    positions = getattr(config, "max_position_embeddings", None) or limit
    # Where the tokeniser states no usable limit, allow for RoBERTa's two unused positions.
    tokenizer.model_max_length = min(max_length, limit if limit <= positions else positions - 2)
    return tokenizer


def save_pretrained(encoder: Checkpoint, tokenizer: Tokenizer, folder: Path) -> None:
    """Copies the encoder, without its head and in its own dtype, so that a version stands alone."""
    network, report = encoder.load(AutoModel, output_loading_info=True, use_kernels=False)
    if untrained := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise WorkbenchError(
            f"{encoder.location} lacks some of its encoder's weights "
            f"({listing(untrained, 3)}). Download it again, or choose another."
        )
    partial = folder.with_name(".saving")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        with quiet_transformers():
            network.save_pretrained(partial)
            tokenizer.save_pretrained(partial)
    except Exception as error:  # safetensors and tokenizers raise no OSError on a full disk.
        shutil.rmtree(partial, ignore_errors=True)
        raise WorkbenchError(
            f"Could not write {folder}: {first_line(error)}. Free some disk space and train again."
        ) from error
    for path in partial.iterdir():
        flush_to_disk(path)
    partial.rename(folder)


def load_network(
    folder: Path, changes: Path | None = None, loader: Any = AutoModel
) -> PreTrainedModel:
    """`changes` holds the weights that fine-tuning moved."""
    # transformers would keep a checkpoint's half precision, in which DeBERTa gives NaN.
    options = {"dtype": torch.float32, "use_safetensors": True, "use_kernels": False}
    network = load_saved(loader, folder, **options).requires_grad_(False)
    if changes:
        weights = {name: torch.from_numpy(each) for name, each in load_arrays(changes)[0].items()}
        if network.load_state_dict(weights, strict=False).unexpected_keys:
            raise WorkbenchError(f"{changes} does not fit its network. Restore it, or train again.")
    return network


def load_saved(loader: Any, folder: Path, **options: object) -> Any:
    try:
        with quiet_transformers():
            return loader.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False, **options
            )
    except Exception as error:  # transformers, safetensors and tokenizers share no base class.
        raise WorkbenchError(
            f"The classifier in {folder} is damaged ({first_line(error)}). "
            "Restore the folder from a copy."
        ) from error
