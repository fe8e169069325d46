"""Which classifiers and saved results used rows that have since been withdrawn."""

from collections.abc import Iterable
from pathlib import Path

from workbench.errors import Notice
from workbench.results.card import Card
from workbench.study.classifiers.cards import all_cards, parts_of, version_folder
from workbench.study.classifiers.examples import examples_in
from workbench.study.folder import StudyFolder
from workbench.study.history import History
from workbench.study.results import saved
from workbench.study.storage.shards import batches_of, values_of

_SUBSTANCE = {
    "ratings": ["chain_id", "behaviour", "annotator", "kind", "role", "version", "value"],
    "evidence": ["chain_id", "behaviour", "annotator", "version", "start", "end"],
}


def is_stale(study: StudyFolder, card: Card) -> bool:
    """Rows that have come in again since do not make it so."""
    history = study.history
    if not history.withdrawn_by:
        return False
    for part in parts_of(version_folder(study, card), card):
        if card["origin"] or part.card["origin"]:
            continue
        examples = examples_in(part.folder)
        examples = examples[examples["behaviour"].isin(part.behaviours)]
        trained_on = set(zip(examples["chain_id"], examples["behaviour"], strict=True))
        if examples["chain_id"].isin(history.withdrawn_chains.to_pylist()).any():
            return True
        for table, columns in _SUBSTANCE.items():
            if lost := _rows(_withdrawn_since(history, part.card["history"], table), columns):
                lost -= _rows(history.current_shards(table), columns)
                if any(row[:2] in trained_on for row in lost):
                    return True
    return False


def stale_results(study: StudyFolder) -> list[str]:
    """The stages to run again. Their splits follow the items, and `contrast` uses labels too."""
    history = study.history
    if not history.withdrawn_by:
        return []
    items = values_of(history.current_shards("items"), "item_id")
    versions = [card["version"] for card in all_cards(study) if is_stale(study, card)]
    stages = []
    for kept in (saved.PROBES, saved.STEERING, saved.CONTRASTS):
        used = (_withdrawn_since(history, steps, "items") for steps in kept.history_lengths(study))
        if any(values_of(shards, "item_id") - items for shards in used):
            stages.append(kept.stage)
    if any(each["classifier"] in versions for each in saved.CONTRASTS.load(study)):
        stages.append(saved.CONTRASTS.stage)
    return list(dict.fromkeys(stages))


def stale_result_warnings(study: StudyFolder) -> list[Notice]:
    text = (
        "What `{stage}` found is stale: it used rows that have since been withdrawn. Run "
        "`workbench {stage}` again."
    )
    return [Notice("stale_results", text, stage=stage) for stage in stale_results(study)]


def _withdrawn_since(history: History, steps: int | None, table: str) -> list[Path]:
    then = history.as_it_was(steps).current(table)
    return [step.shard for step in then if step.entry["id"] in history.withdrawn_by]


def _rows(shards: Iterable[Path], columns: list[str]) -> set[tuple]:
    batches = batches_of(shards, columns)
    return {
        row
        for batch in batches
        for row in zip(*(batch[c].to_pylist() for c in columns), strict=True)
    }
