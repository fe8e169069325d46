"""Labels the corpus, or a file of chains."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labeller import Labeller
from workbench.classifiers.versions import locate
from workbench.errors import WorkbenchError
from workbench.files.write import Record, require_writable, write_rows
from workbench.progress import progress
from workbench.stats.folds import Folds
from workbench.study import cards
from workbench.study.cards import Card
from workbench.study.examples import read_examples
from workbench.study.export import require_output
from workbench.study.folder import StudyFolder
from workbench.study.labels import labelled_ids, wide_schema, widen
from workbench.study.records import read_chains
from workbench.study.table import Table


def label_corpus(study: StudyFolder, dtype: str) -> Record:
    tally: Counter[str] = Counter()
    with study.writing():
        card = cards.require_card(study)
        done = labelled_ids(study.labels, card)
        if lacking := study.chains.values("chain_id") - done:
            labeller = Labeller(cards.classifiers_path(study) / card["version"], card, dtype)
            with progress(f"Labelling with classifier {card['version']}", len(lacking)) as advance:
                _store(study, study.labels, labeller, lacking, tally, advance)
    warnings = cards.outdated_warnings(study, card)
    return _summary(card, tally, warnings) | {"already_present": len(done), "output": None}


def label_held_out(study: StudyFolder, card: Card, chain_ids: Collection[str], dtype: str) -> None:
    """Label each of these chains with the fold's model that never trained on its group."""
    with study.writing():
        lacking = set(chain_ids) - labelled_ids(study.held_out, card)
        rated = read_examples(study, card).set_index("group")["fold"].to_dict()
        folds = Folds(card["folds"], card["seed"], rated)
        by_fold: dict[int, set[str]] = {}
        for chain in study.chains.rows(["chain_id", "group"]):
            if chain["chain_id"] in lacking:
                by_fold.setdefault(folds.fold_of(chain["group"]), set()).add(chain["chain_id"])
        folder = cards.classifiers_path(study) / card["version"]
        with progress("Labelling with the folds' models", len(lacking)) as advance:
            for fold, own in sorted(by_fold.items()):
                _store(
                    study,
                    study.held_out,
                    Labeller(folder, card, dtype, fold),
                    own,
                    Counter(),
                    advance,
                )


def label_file_for(
    study: StudyFolder, which: str | None, source: Path, output: Path, dtype: str
) -> Record:
    """The study is only read."""
    folder = locate(study, which)
    require_output(study, output)
    result = label_file(folder, source, output, dtype)
    outdated = cards.outdated_warnings(study, cards.read_card(folder))
    return result | {"warnings": outdated + result["warnings"]}


def label_file(folder: Path, source: Path, output: Path, dtype: str) -> Record:
    """One output row for each input row, in order, by the classifier saved in `folder`."""
    card = cards.read_card(folder)
    require_writable(output)
    if output.resolve() == source.resolve():
        raise WorkbenchError(
            f"--output would overwrite the chains in {source}. Choose another name."
        )
    # Reading the file through first finds a bad row before any work is spent.
    total = sum(1 for _ in read_chains(source))
    tally: Counter[str] = Counter()
    labeller, chains = Labeller(folder, card, dtype), (chain for _, chain in read_chains(source))
    with progress(f"Labelling with classifier {card['version']}", total) as advance:
        windows = _counted(labeller, chains, tally, advance)
        rows = (chain | widen(card, labels) for window in windows for chain, labels in window)
        write_rows(output, wide_schema(card), rows)
    return _summary(card, tally, []) | {"already_present": 0, "output": str(output)}


def _store(
    study: StudyFolder,
    table: Table,
    labeller: Labeller,
    chain_ids: Collection[str],
    tally: Counter[str],
    advance: Callable[[int], None],
) -> None:
    rows = study.chains.rows(["chain_id", *INPUT_COLUMNS])
    chains = (chain for chain in rows if chain["chain_id"] in chain_ids)
    table.append_as_computed(
        [label for _, labels in window for label in labels]
        for window in _counted(labeller, chains, tally, advance)
    )


def _counted(
    labeller: Labeller,
    chains: Iterable[Record],
    tally: Counter[str],
    advance: Callable[[int], None],
) -> Iterator[list[tuple[Record, list[Record]]]]:
    for window in labeller.stream(chains):
        for chain, labels in window:
            tally["labelled"] += 1
            tally["truncated"] += labels[0]["truncated"]
            tally["bare"] += not chain["question"] or chain["cot_answer"] is None
        advance(len(window))
        yield window


def _summary(card: Card, tally: Counter[str], warnings: list[str]) -> Record:
    warnings = warnings + cards.quality_warnings(card)
    if tally["truncated"]:
        warnings.append(
            f"{tally['truncated']:,} chains passed {card['max_length']} tokens and lost their "
            "middle. The truncated column marks them."
        )
    if tally["bare"]:
        warnings.append(
            f"{tally['bare']:,} chains lack a question or a final answer, so labels that compare "
            "the chain with those are less sure."
        )
    return {
        "classifier": card["version"],
        "trained_on": card["trained_on"],
        "meets_target": {name: each["meets_target"] for name, each in card["behaviours"].items()},
        "labelled": tally["labelled"],
        "truncated": tally["truncated"],
        "warnings": warnings,
    }
