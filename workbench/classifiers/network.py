"""An encoder with a classification head, in the form that plain transformers loads."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.func import functional_call
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from workbench.classifiers.arrays import load_arrays
from workbench.errors import WorkbenchError, first_line, listing
from workbench.inference.compute.checkpoint import Checkpoint, quiet_transformers
from workbench.study.storage.atomic import flush_to_disk

_MULTI_LABEL = "multi_label_classification"


def load_tokenizer(encoder: Checkpoint, max_length: int) -> Any:
    """The encoder's tokeniser, with `model_max_length` set to what the classifier will read."""
    tokenizer = encoder.load(AutoTokenizer)
    config = encoder.load(AutoConfig)
    if tokenizer.pad_token_id is None:
        raise WorkbenchError(
            f"{encoder.location} has no padding token, so it is probably no encoder. "
            "Choose one such as cross-encoder/nli-deberta-v3-base."
        )
    limit = tokenizer.model_max_length
    positions = getattr(config, "max_position_embeddings", None) or limit
    # Where the tokeniser states no usable limit, allow for RoBERTa's two unused positions.
    tokenizer.model_max_length = min(max_length, limit if limit <= positions else positions - 2)
    # For those who load the classifier with plain transformers: keep the ending and the answer.
    tokenizer.truncation_side = "left"
    return tokenizer


def new_network(encoder: Checkpoint, behaviours: Sequence[str], shared: bool) -> Any:
    labels = list(behaviours) if shared else ["no", "yes"]
    network, report = encoder.load(
        AutoModelForSequenceClassification,
        # transformers would keep a checkpoint's half precision, in which DeBERTa gives NaN.
        dtype=torch.float32,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        problem_type=_MULTI_LABEL if shared else "single_label_classification",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        use_kernels=False,
    )
    prefix = network.base_model_prefix + "."
    untrained = [k for k in report["missing_keys"] if k.startswith(prefix) and "pooler" not in k]
    if untrained:
        raise WorkbenchError(
            f"{encoder.location} lacks some of its encoder's weights "
            f"({listing(sorted(untrained), 3)}). Download it again, or choose another."
        )
    return network


def narrowed(shared: Any, column: int) -> dict[str, torch.Tensor]:
    """A shared network's weights, for a network whose no and yes give one behaviour's log-odds."""
    weights = shared.state_dict()
    output = [n for n, each in shared.named_modules() if isinstance(each, torch.nn.Linear)][-1]
    for name in {f"{output}.weight", f"{output}.bias"} & weights.keys():
        weights[name] = torch.stack([-weights[name][column], weights[name][column]]) / 2
    return weights


def apply_changes(network: Any, path: Path) -> None:
    weights = {name: torch.from_numpy(array) for name, array in load_arrays(path)[0].items()}
    if network.load_state_dict(weights, strict=False).unexpected_keys:
        raise WorkbenchError(f"{path} does not fit its network. Restore it, or train again.")


def save_network(network: Any, tokenizer: Any, folder: Path) -> None:
    partial = folder.with_name(".saving")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        with quiet_transformers():
            network.save_pretrained(partial)
            tokenizer.save_pretrained(partial)
    except Exception as error:  # safetensors and tokenizers raise no OSError on a full disk.
        shutil.rmtree(partial, ignore_errors=True)
        raise WorkbenchError(
            f"Could not write {folder}: {first_line(error)}. Free some disk space and train "
            "again. Finished fits are kept."
        ) from error
    for path in partial.iterdir():
        flush_to_disk(path)
    partial.rename(folder)


def forward(
    network: Any, rows: Sequence[list[int]], pad_token: int, mixed: torch.dtype | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's log-odds of yes, and its tokens' last states. `mixed` is what to compute in."""
    width = max(map(len, rows))
    tokens = [row + [pad_token] * (width - len(row)) for row in rows]
    mask = [[1] * len(row) + [0] * (width - len(row)) for row in rows]
    inputs = {
        "input_ids": torch.tensor(tokens, device=network.device),
        "attention_mask": torch.tensor(mask, device=network.device),
        "output_hidden_states": True,
    }
    if mixed is None:
        outputs = network(**inputs)
    else:
        # DeBERTa masks its scores with the least number of its queries' type. A float32 bias
        # would widen the queries, and that number would overflow the scores.
        biases = {n: p.to(mixed) for n, p in network.named_parameters() if n.endswith("q_bias")}
        with torch.autocast(network.device.type, mixed):
            outputs = functional_call(network, biases, kwargs=inputs)
    return log_odds(outputs.logits, has_many_outputs(network)), outputs.hidden_states[-1].float()


def has_many_outputs(network: Any) -> bool:
    """One for each behaviour, where a separate classifier has a no and a yes."""
    return network.config.problem_type == _MULTI_LABEL


def log_odds(logits: torch.Tensor, many_outputs: bool) -> torch.Tensor:
    logits = logits.float()
    return logits if many_outputs else logits[:, 1:] - logits[:, :1]
