"""Chooses the precision that labelling computes in, and checks that it keeps the labels."""

import heapq
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from transformers import PreTrainedConfig

from workbench.classifiers import layout
from workbench.classifiers.encoder.batching import NotFinite
from workbench.classifiers.encoder.fast.encoders import INT8
from workbench.classifiers.encoder.running import EXACT, SavedEncoder, fastest_dtype, has_int8
from workbench.classifiers.inputs import INPUT_COLUMNS, plain_text
from workbench.classifiers.labelling.labeller import Labeller
from workbench.errors import Notice, WorkbenchError, brief, choices
from workbench.hashing import derive_seed, digest
from workbench.inference.compute.hardware import DTYPES, Hardware
from workbench.inference.compute.workers import Workers
from workbench.io.files.cache import cache_folder
from workbench.progress import progress
from workbench.results.card import Card
from workbench.rows import Chain
from workbench.study.classifiers.cards import NO_ENCODER, is_legacy, parts_of
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json

LEAST_AGREEMENT = 0.99
_SAMPLE_CHAINS = 200
_FEWEST_SAMPLE_CHAINS = 30
_SAMPLE_CHARACTERS = 80_000
# With fewer chains than this, a check would cost more than it saves.
_WORTH_A_CHECK = 1500


def require_known(dtype: str) -> None:
    if dtype not in (known := ["auto", *DTYPES, INT8]):
        raise WorkbenchError(f"No dtype is named {brief(dtype)}. Use one of {choices(known)}.")


def choose_dtype(
    requested: str,
    folder: Path,
    card: Card,
    workers: Workers,
    chains: int,
    sample: Callable[[], list[Chain]],
) -> tuple[str, list[Notice]]:
    """The dtype for labelling that many chains, and a warning if the fastest was passed over."""
    if requested == INT8 and not has_int8(_configs(folder, card), workers.hardware):
        raise WorkbenchError(
            "int8 is for BERT, RoBERTa and DeBERTa encoders on a CPU. Drop --dtype."
        )
    if requested != "auto":
        return requested, []
    if (dtype := fastest_dtype_for(folder, card, workers.hardware)) == EXACT:
        return EXACT, []
    remembered = cache_folder() / "precision" / f"{digest(card, dtype)}.json"
    agreement = (card["label_agreement"] or {}).get(dtype)
    with suppress(WorkbenchError, OSError):
        agreement = read_json(remembered) if agreement is None else agreement
    if agreement is None:
        if chains < _WORTH_A_CHECK:
            return EXACT, []
        agreement = workers.call(label_agreement, folder, card, dtype, sample())
        with suppress(OSError):
            write_json(remembered, agreement)
    if agreement >= LEAST_AGREEMENT:
        return dtype, []
    text = (
        "In {dtype}, {agreement:.2%} of this classifier's labels equalled float32's, short of "
        "{least:.0%}. Labelling fell back to float32, which is slower."
    )
    return EXACT, [
        Notice("exact_dtype", text, dtype=dtype, agreement=agreement, least=LEAST_AGREEMENT)
    ]


def fastest_dtype_for(folder: Path, card: Card, hardware: Hardware) -> str:
    return fastest_dtype(_configs(folder, card), hardware)


def label_agreement(
    folder: Path, card: Card, dtype: str, chains: list[Chain], study_cache: Path | None = None
) -> float:
    """The share of labels that equal float32's."""

    def labels_in(precision: str, advance: Callable[[int], None]) -> np.ndarray:
        rows = []
        for batch in Labeller(folder, card, precision, study_cache=study_cache)(chains):
            rows += [[label["label"] for label in each.labels] for each in batch]
            advance(len(batch))
        return np.array(rows)

    with progress(f"Checking {dtype} against float32", 2 * len(chains)) as advance:
        exact = labels_in(EXACT, advance)
        try:
            return float(np.mean(labels_in(dtype, advance) == exact))
        except NotFinite:
            return 0.0


def study_sample(study: StudyFolder, rated: Collection[str]) -> list[Chain]:
    return sample_of(study.chains.rows(INPUT_COLUMNS), rated)


def sample_of(chains: Iterable[Chain], rated: Collection[str] = ()) -> list[Chain]:
    return unrated_first(chains, rated, _SAMPLE_CHAINS, _SAMPLE_CHARACTERS)


def unrated_first(
    chains: Iterable[Chain], rated: Collection[str], most: int, characters: int
) -> list[Chain]:
    """In a seeded order, and fewer of long ones. A classifier is surest on what it learnt from."""
    picked = heapq.nsmallest(
        most, chains, key=lambda chain: (chain["chain_id"] in rated, derive_seed(chain["chain_id"]))
    )
    affordable = np.cumsum([len(plain_text(chain)) for chain in picked]) <= characters
    return picked[: max(_FEWEST_SAMPLE_CHAINS, affordable.sum())]


def _configs(folder: Path, card: Card) -> list[PreTrainedConfig]:
    return [
        SavedEncoder(
            part.folder / part.networks[0]
            if is_legacy(part.card)
            else layout.pretrained_encoder(part.folder)
        ).config
        for part in parts_of(folder, card)
        if part.card["encoder"] != NO_ENCODER
    ]
