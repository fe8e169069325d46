"""Labels a study's chains."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.job import Job
from workbench.classifiers.labelling.labeller import Labelled
from workbench.errors import Notice, listing
from workbench.inference.compute.workers import Workers
from workbench.progress import progress
from workbench.results.card import Card
from workbench.results.classifiers import Labelling
from workbench.rows import Chain
from workbench.study.classifiers import cards
from workbench.study.classifiers.examples import folds_of, read_examples
from workbench.study.classifiers.labels import labelled_ids, unfamiliar_chains
from workbench.study.corpus import trust
from workbench.study.folder import StudyFolder
from workbench.study.table import commit_as_computed

_CANDIDATES = 1000
_CANDIDATE_CHARACTERS = 600_000


def label_corpus(
    study: StudyFolder, dtype: str, workers: Workers, only: Collection[str] | None = None
) -> Labelling:
    """The pooled states of the chains in `only` are kept for the next training."""
    precision.require_known(dtype)
    with study.writing():
        card = cards.require_card(study)
        job = Job(cards.version_folder(study, card), card, workers)
        done = labelled_ids(study.labels, card)
        job.warnings += trust.outdated_warnings(study, card) + _kept_warnings(study, card, dtype)
        earlier = unfamiliar_chains(study, card)
        job.differences.update(tuple(earlier[chain_id]) for chain_id in earlier.keys() & done)
        if lacking := set(study.chains.values("chain_id") if only is None else only) - done:
            job.choose_dtype(dtype, len(lacking), partial(_sample, study, card))
            parts = cards.parts_of(job.folder, card)
            # With one encoder for all the folds, their labels cost next to nothing.
            is_frozen = not any(each.card["epochs"] for each in parts)
            chains = (chain for chain in _chains(study) if chain["chain_id"] in lacking)
            with progress(f"Labelling with classifier {card['version']}", len(lacking)) as advance:
                batches = job.batches(
                    chains,
                    advance,
                    with_folds=is_frozen and any(each.keeps_fold_models for each in parts),
                    study_cache=None if only is None else cards.cache_path(study),
                )
                held_out = labelled_ids(study.held_out, card)
                commit_as_computed(batches, partial(_commit, study, held_out))
    return job.summary(in_study=True, labelled_before=len(done))


def label_candidates(study: StudyFolder, picks: int, workers: Workers) -> None:
    """Label enough unrated chains to pick the uncertain ones from, and the same ones each time."""
    rated = study.ratings.values("chain_id")
    scale = max(1, picks // 50)
    sizes = scale * _CANDIDATES, scale * _CANDIDATE_CHARACTERS
    candidates = precision.unrated_first(_chains(study), rated, *sizes)
    label_corpus(study, "auto", workers, [chain["chain_id"] for chain in candidates])


def label_held_out(
    study: StudyFolder, card: Card, chain_ids: Collection[str], workers: Workers
) -> None:
    """Label each of these chains with the fold's model that never trained on its group."""
    with study.writing():
        lacking = set(chain_ids) - labelled_ids(study.held_out, card)
        job = Job(cards.version_folder(study, card), card, workers)
        dealt = list(map(folds_of, cards.parts_of(job.folder, card)))
        by_folds = defaultdict(set)
        for chain in study.chains.rows(["chain_id", "group"]):
            if chain["chain_id"] in lacking:
                folds = tuple(each.fold_of(chain["group"]) if each else None for each in dealt)
                by_folds[folds].add(chain["chain_id"])
        job.choose_dtype("auto", len(lacking), partial(_sample, study, card))
        with progress("Labelling with the folds' models", len(lacking)) as advance:
            for folds, own in by_folds.items():
                chains = (chain for chain in _chains(study) if chain["chain_id"] in own)
                study.held_out.append_as_computed(
                    [label for each in batch for label in each.labels]
                    for batch in job.batches(chains, advance, folds=folds)
                )


def _chains(study: StudyFolder) -> Iterator[Chain]:
    return study.chains.rows(INPUT_COLUMNS)


def _commit(study: StudyFolder, held_out: Collection[str], labelled: list[Labelled]) -> int:
    """A chain counts as done once it has its labels, so they come last."""
    study.label_notes.append(each.note for each in labelled)
    rows = (label for each in labelled for label in each.held_out)
    study.held_out.append(label for label in rows if label["chain_id"] not in held_out)
    return study.labels.append(label for each in labelled for label in each.labels)


def _sample(study: StudyFolder, card: Card) -> list[Chain]:
    return precision.study_sample(study, set(read_examples(study, card)["chain_id"]))


def _kept_warnings(study: StudyFolder, card: Card, dtype: str) -> list[Notice]:
    if dtype == "auto":
        return []
    others = study.labels.values("dtype", classifier=card["version"]) - {dtype}
    text = (
        "The labels that the study holds already stay, and some were computed in {others}. For all "
        "of them in {dtype}, run `workbench export chains FILE`, then `workbench label FILE "
        "--output OUT --dtype {dtype}`."
    )
    warning = Notice("other_dtypes", text, others=listing(sorted(others)), dtype=dtype)
    return [warning] if others else []
