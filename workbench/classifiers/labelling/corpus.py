"""Labels a study's chains."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.job import Job
from workbench.classifiers.labelling.labeller import Labelled
from workbench.errors import listing
from workbench.inference.compute.workers import Workers
from workbench.progress import progress
from workbench.results.card import Card
from workbench.results.classifiers import Labelling
from workbench.rows import Chain
from workbench.stats.folds import Folds
from workbench.study import cards
from workbench.study.cards import Part
from workbench.study.corpus import trust
from workbench.study.examples import examples_in, read_examples
from workbench.study.folder import StudyFolder
from workbench.study.labels import labelled_ids, unfamiliar_chains
from workbench.study.table import commit_as_computed


def label_corpus(study: StudyFolder, dtype: str, workers: Workers) -> Labelling:
    precision.require_known(dtype)
    with study.writing():
        card = cards.require_card(study)
        job = Job(cards.version_folder(study, card), card, workers)
        done = labelled_ids(study.labels, card)
        job.warnings += trust.outdated_warnings(study, card) + _kept_warnings(study, card, dtype)
        earlier = unfamiliar_chains(study, card)
        job.differences.update(tuple(earlier[chain_id]) for chain_id in earlier.keys() & done)
        ids = (chain["chain_id"] for chain in study.chains.rows(["chain_id"]))
        if lacking := sum(chain_id not in done for chain_id in ids):
            job.choose_dtype(dtype, lacking, partial(_samples, study, card))
            chains = (chain for chain in _chains(study) if chain["chain_id"] not in done)
            with progress(f"Labelling with classifier {card['version']}", lacking) as advance:
                commit_as_computed(job.batches(chains, advance), partial(_commit, study))
    return job.summary(in_study=True, labelled_before=len(done))


def label_held_out(
    study: StudyFolder, card: Card, chain_ids: Collection[str], workers: Workers
) -> None:
    """Label each of these chains with the fold's model that never trained on its group."""
    with study.writing():
        lacking = set(chain_ids) - labelled_ids(study.held_out, card)
        job = Job(cards.version_folder(study, card), card, workers)
        dealt = list(map(_folds_of, cards.parts_of(job.folder, card)))
        by_folds = defaultdict(set)
        for chain in study.chains.rows(["chain_id", "group"]):
            if chain["chain_id"] in lacking:
                folds = tuple(each.fold_of(chain["group"]) if each else None for each in dealt)
                by_folds[folds].add(chain["chain_id"])
        job.choose_dtype("auto", len(lacking), partial(_samples, study, card))
        with progress("Labelling with the folds' models", len(lacking)) as advance:
            for folds, own in by_folds.items():
                chains = (chain for chain in _chains(study) if chain["chain_id"] in own)
                study.held_out.append_as_computed(
                    [label for each in batch for label in each.labels]
                    for batch in job.batches(chains, advance, folds)
                )


def _chains(study: StudyFolder) -> Iterator[Chain]:
    return study.chains.rows(["chain_id", *INPUT_COLUMNS])


def _commit(study: StudyFolder, labelled: list[Labelled]) -> int:
    study.label_notes.append(each.note for each in labelled)
    return study.labels.append(label for each in labelled for label in each.labels)


def _folds_of(part: Part) -> Folds | None:
    if not part.keeps_fold_models:
        return None
    examples = examples_in(part.folder)
    own = examples[examples["behaviour"].isin(part.card["behaviours"])]
    rated = own.set_index("group")["fold"].astype(int).to_dict()
    return Folds(part.card["folds"], part.card["seed"], rated)


def _samples(study: StudyFolder, card: Card) -> precision.Samples:
    return precision.study_samples(study, set(read_examples(study, card)["chain_id"]))


def _kept_warnings(study: StudyFolder, card: Card, dtype: str) -> list[str]:
    if dtype == "auto":
        return []
    others = study.labels.values("dtype", classifier=card["version"]) - {dtype}
    warning = (
        f"The labels that the study holds already stay, and some were computed in "
        f"{listing(sorted(others))}. For all of them in {dtype}, run `workbench export chains "
        f"FILE`, then `workbench label FILE --output OUT --dtype {dtype}`."
    )
    return [warning] if others else []
