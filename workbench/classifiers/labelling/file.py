"""Labels a file of chains, row for row."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.job import Job
from workbench.classifiers.versions import locate
from workbench.compute.workers import Workers
from workbench.errors import WorkbenchError
from workbench.files.own_columns import OwnColumns
from workbench.files.read import locate as locate_file
from workbench.files.write import Record, require_writable, write_rows
from workbench.progress import progress
from workbench.study import cards
from workbench.study.export import require_output
from workbench.study.folder import StudyFolder
from workbench.study.labels import CHAIN_COLUMNS, wide_schema, widen
from workbench.study.records import ChainOptions, read_chains


@dataclass(frozen=True)
class FileRequest:
    source: Path
    options: ChainOptions
    output: Path
    dtype: str
    keep_columns: bool


def label_file_for(
    study: StudyFolder, which: str | None, request: FileRequest, workers: Workers
) -> Record:
    """The study is only read."""
    folder = locate(study, which)
    require_output(study, request.output)
    result = label_file(folder, request, workers)
    outdated = cards.outdated_warnings(study, cards.read_card(folder))
    return result | {"warnings": outdated + result["warnings"]}


def label_file(folder: Path, request: FileRequest, workers: Workers) -> Record:
    """By the classifier that is saved in `folder`."""
    precision.require_known(request.dtype)
    card = cards.read_card(folder)
    require_writable(request.output)
    source = locate_file(request.source)
    if request.output.resolve() == source.resolve():
        raise WorkbenchError(
            f"--output would overwrite the chains in {source}. Choose another name."
        )

    def chains() -> Iterator[Record]:
        for row, chain in read_chains(source, request.options):
            needed = {column: chain[column] for column in (*CHAIN_COLUMNS, *INPUT_COLUMNS)}
            yield needed | {"own": row.as_json() if request.keep_columns else {}}

    # Reading the file through first finds a bad row before any work is spent.
    own = OwnColumns(wide_schema(card), "input_", (chain["own"] for chain in chains()))
    job = Job(folder, card, workers)
    job.warnings += request.options.reading.warnings
    job.choose_dtype(request.dtype, own.rows, lambda: [precision.sample_of(chains())])
    with progress(f"Labelling with classifier {card['version']}", own.rows) as advance:
        rows = (
            chain | widen(card, labels, note) | own.renamed(chain["own"])
            for batch in job.batches(chains(), advance)
            for chain, labels, note in batch
        )
        write_rows(request.output, own.schema, rows)
    return job.summary(in_study=False) | {"already_present": 0, "output": str(request.output)}
