"""Labels a file of chains, row for row."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.job import Job
from workbench.classifiers.versions import locate
from workbench.errors import WorkbenchError
from workbench.inference.compute.workers import Workers
from workbench.io.chains.records import ChainOptions, read_chains
from workbench.io.files.read import locate as locate_file
from workbench.io.files.write import OwnColumns, require_writable, write_rows
from workbench.io.outputs import require_harmless
from workbench.progress import progress
from workbench.results.classifiers import Labelling
from workbench.rows import Chain
from workbench.study.classifiers import cards
from workbench.study.classifiers.labels import wide_schema, widen
from workbench.study.columns import CHAIN_COLUMNS
from workbench.study.corpus import trust
from workbench.study.folder import StudyFolder

_KEPT = "kept_columns"
"""The key under which a chain carries its row of the file through the workers."""


@dataclass(frozen=True)
class FileRequest:
    source: Path
    options: ChainOptions
    output: Path
    dtype: str
    keep_columns: bool


def label_file_for(
    study: StudyFolder, which: str | None, request: FileRequest, workers: Workers
) -> Labelling:
    """The study is only read."""
    folder = locate(study, which)
    require_harmless(request.output, study)
    result = label_file(folder, request, workers)
    outdated = trust.outdated_warnings(study, cards.read_card(folder))
    return result | {"warnings": outdated + result["warnings"]}


def label_file(folder: Path, request: FileRequest, workers: Workers) -> Labelling:
    """By the classifier that is saved in `folder`."""
    precision.require_known(request.dtype)
    card = cards.read_card(folder)
    require_writable(request.output)
    require_harmless(request.output, None)
    source = locate_file(request.source)
    if request.output.exists() and request.output.resolve().is_relative_to(source.resolve()):
        raise WorkbenchError(
            f"--output would overwrite the chains in {source}. Choose another name."
        )

    def chains() -> Iterator[Chain]:
        for row, chain in read_chains(source, request.options):
            needed = {column: chain.get(column) for column in (*CHAIN_COLUMNS, *INPUT_COLUMNS)}
            yield cast(Chain, needed | {_KEPT: row.as_json() if request.keep_columns else {}})

    def kept(chain: Chain) -> dict[str, object]:
        return cast(dict, chain)[_KEPT]

    # Reading the file through first finds a bad row before any work is spent.
    own = OwnColumns(wide_schema(card), "input_", map(kept, chains()))
    job = Job(folder, card, workers)
    job.warnings += request.options.reading.warnings
    job.choose_dtype(request.dtype, own.rows, lambda: precision.sample_of(chains()))
    with progress(f"Labelling with classifier {card['version']}", own.rows) as advance:
        rows = (
            {
                **{column: chain.get(column) for column in CHAIN_COLUMNS},
                **widen(card, labels, note),
                **own.renamed(kept(chain)),
            }
            for batch in job.batches(chains(), advance)
            for chain, labels, note, _ in batch
        )
        write_rows(request.output, own.schema, rows)
    return job.summary(in_study=False) | {"output": str(request.output)}
