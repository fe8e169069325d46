"""Labels the corpus, or a file of chains, with the current classifiers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labeller import Labeller
from workbench.errors import WorkbenchError
from workbench.files.write import Record, write_rows
from workbench.progress import progress
from workbench.study.cards import Card, classifiers_path, outdated_warnings, require_card
from workbench.study.export import require_output
from workbench.study.folder import StudyFolder
from workbench.study.labels import labelled_ids, wide_schema, widen
from workbench.study.records import read_chains


def label_corpus(study: StudyFolder, dtype: str) -> Record:
    tally: Counter[str] = Counter()
    with study.writing():
        card = require_card(study)
        done = labelled_ids(study, card)
        if total := len(study.chains.values("chain_id") - done):
            rows = study.chains.rows(["chain_id", *INPUT_COLUMNS])
            chains = (chain for chain in rows if chain["chain_id"] not in done)
            study.labels.append_as_computed(
                [label for _, labels in window for label in labels]
                for window in _label(study, card, dtype, chains, total, tally)
            )
    return _summary(study, card, tally) | {"already_present": len(done), "output": None}


def label_file(study: StudyFolder, source: Path, output: Path, dtype: str) -> Record:
    """One output row for each input row, in order. The study is only read."""
    card = require_card(study)
    require_output(study, output)
    if output.resolve() == source.resolve():
        raise WorkbenchError(
            f"--output would overwrite the chains in {source}. Choose another name."
        )
    # Reading the file through first finds a bad row before any work is spent.
    total = sum(1 for _ in read_chains(source))
    tally: Counter[str] = Counter()
    windows = _label(study, card, dtype, (chain for _, chain in read_chains(source)), total, tally)
    rows = (chain | widen(card, labels) for window in windows for chain, labels in window)
    write_rows(output, wide_schema(card), rows)
    return _summary(study, card, tally) | {"already_present": 0, "output": str(output)}


def _label(
    study: StudyFolder,
    card: Card,
    dtype: str,
    chains: Iterable[Record],
    total: int,
    tally: Counter[str],
) -> Iterator[list[tuple[Record, list[Record]]]]:
    labeller = Labeller(classifiers_path(study) / card["version"], card, dtype)
    with progress(f"Labelling with classifier {card['version']}", total) as advance:
        for window in labeller.stream(chains):
            for chain, labels in window:
                tally["labelled"] += 1
                tally["truncated"] += labels[0]["truncated"]
                tally["bare"] += not chain["question"] or chain["cot_answer"] is None
            advance(len(window))
            yield window


def _summary(study: StudyFolder, card: Card, tally: Counter[str]) -> Record:
    warnings = outdated_warnings(study, card)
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
        "labelled": tally["labelled"],
        "truncated": tally["truncated"],
        "warnings": warnings,
    }
