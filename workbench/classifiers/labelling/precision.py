"""Chooses the precision that labelling computes in, and checks that it keeps the labels."""

import heapq
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labelling.fast.encoders import INT8
from workbench.classifiers.labelling.fast.parts import has_fast_path
from workbench.classifiers.labelling.labeller import Labeller
from workbench.classifiers.labelling.loading import saved_config
from workbench.classifiers.labelling.prediction import NotFinite
from workbench.errors import WorkbenchError, brief, choices
from workbench.hashing import derive_seed, digest
from workbench.inference.compute.hardware import DTYPES, Hardware
from workbench.inference.compute.workers import Workers
from workbench.io.files.cache import cache_folder
from workbench.progress import progress
from workbench.results.card import Card
from workbench.rows import Chain
from workbench.study.cards import parts_of
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json

Samples = Sequence[list[Chain]]
"""Sets of chains, on each of which a precision must hold."""

EXACT = "float32"
LEAST_AGREEMENT = 0.99
_SAMPLE_CHAINS = 200
_FEWEST_SAMPLE_CHAINS = 30
_SAMPLE_CHARACTERS = 80_000
# With fewer chains than this, or a narrower encoder, a check would cost more than it saves.
_WORTH_A_CHECK = 1500
_NARROWEST_ENCODER = 256


def require_known(dtype: str) -> None:
    if dtype not in (known := ["auto", *DTYPES, INT8]):
        raise WorkbenchError(f"No dtype is named {brief(dtype)}. Use one of {choices(known)}.")


def choose_dtype(
    requested: str,
    folder: Path,
    card: Card,
    workers: Workers,
    chains: int,
    samples: Callable[[], Samples],
) -> tuple[str, list[str]]:
    """The dtype for labelling that many chains, and a warning if the fastest was passed over."""
    if requested == INT8 and not _has_int8(folder, card, workers.hardware):
        raise WorkbenchError(
            "int8 is for BERT, RoBERTa and DeBERTa encoders on a CPU. Drop --dtype."
        )
    if requested != "auto":
        return requested, []
    if (dtype := fastest_dtype(folder, card, workers.hardware)) == EXACT:
        return EXACT, []
    remembered = cache_folder() / "precision" / f"{digest(card, dtype)}.json"
    agreement = (card["label_agreement"] or {}).get(dtype)
    with suppress(WorkbenchError, OSError):
        agreement = read_json(remembered) if agreement is None else agreement
    if agreement is None:
        if chains < _WORTH_A_CHECK:
            return EXACT, []
        agreement = workers.call(label_agreement, folder, card, dtype, samples())
        with suppress(OSError):
            write_json(remembered, agreement)
    if agreement >= LEAST_AGREEMENT:
        return dtype, []
    return EXACT, [
        f"In {dtype}, {agreement:.2%} of this classifier's labels equalled float32's, short of "
        f"{LEAST_AGREEMENT:.0%}. Labelling fell back to float32, which is slower."
    ]


def fastest_dtype(folder: Path, card: Card, hardware: Hardware) -> str:
    if max(saved_config(part).hidden_size for part in parts_of(folder, card)) < _NARROWEST_ENCODER:
        return EXACT
    if hardware.has_bfloat16:
        return "bfloat16"
    if hardware.device == "cuda":
        return "float16"
    return INT8 if _has_int8(folder, card, hardware) else EXACT


def label_agreement(folder: Path, card: Card, dtype: str, samples: Samples) -> float:
    """The share of labels that equal float32's, in the sample where it is lowest."""
    chains = [chain for sample in samples for chain in sample]

    def labels_in(precision: str, advance: Callable[[int], None]) -> np.ndarray:
        rows = []
        for window in Labeller(folder, card, precision)(chains):
            rows += [[label["label"] for label in each.labels] for each in window]
            advance(len(window))
        return np.array(rows)

    with progress(f"Checking {dtype} against float32", 2 * len(chains)) as advance:
        exact = labels_in(EXACT, advance)
        try:
            equal = labels_in(dtype, advance) == exact
        except NotFinite:
            return 0.0
    ends = np.cumsum([0, *map(len, samples)])
    return min(float(equal[start:end].mean()) for start, end in pairwise(ends) if end > start)


def study_samples(study: StudyFolder, rated: Collection[str]) -> Samples:
    """Rated chains, and others: a classifier is surest, and so steadiest, on what it learnt."""

    def some(is_rated: bool) -> list[Chain]:
        rows = study.chains.rows(["chain_id", *INPUT_COLUMNS])
        return sample_of(chain for chain in rows if (chain["chain_id"] in rated) == is_rated)

    return some(True), some(False)


def sample_of(chains: Iterable[Chain]) -> list[Chain]:
    """Fewer of long chains, so that the check stays short."""
    picked = heapq.nsmallest(_SAMPLE_CHAINS, chains, key=lambda c: derive_seed(c["chain_id"]))
    affordable = np.cumsum([len(chain["chain"]) for chain in picked]) <= _SAMPLE_CHARACTERS
    return picked[: max(_FEWEST_SAMPLE_CHAINS, affordable.sum())]


def _has_int8(folder: Path, card: Card, hardware: Hardware) -> bool:
    configs = map(saved_config, parts_of(folder, card))
    return hardware.device == "cpu" and all(map(has_fast_path, configs))
