"""Imports chains that were made elsewhere."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from workbench.chains.samples import Samples
from workbench.errors import WorkbenchError, brief
from workbench.files.scratch import Scratch
from workbench.ingest.chains import ChainOptions, Interpreted, is_export, read_chains, rows_ahead
from workbench.ingest.dry_run import preview
from workbench.ingest.imports import Import
from workbench.ingest.pairing import Pairing
from workbench.results import DryRun, Imported
from workbench.rows import Chain, InputFile
from workbench.study.answers import UNANSWERED, transition
from workbench.study.draws import drawn_chains
from workbench.study.folder import StudyFolder
from workbench.study.identity import DESCRIPTIVE_COLUMNS, description
from workbench.study.run_names import run_names
from workbench.study.shards import values_of

_WARNINGS = {
    "untyped": "{:,} chains lack an answer or option_types, so they have no transition. They are "
    "kept, and are sampled as a stratum of their own.",
    "repeated": "{:,} rows repeat an earlier row's id and content, and count once.",
    "edited": "{:,} exported chains were edited since the export. They are new chains with new "
    "ids, and the old ids' ratings do not apply to them.",
    "reused": "{:,} chains have the id of another chain with other content. Both count in every "
    "figure, and ratings must name them by the chain_id that `workbench export chains` gives.",
    "redescribed": "{:,} chains are stored with another group, stereotyped_group or "
    "correct_option, and keep it. To change those, undo the import that added them first.",
    "further": "{:,} rows without an id equal chains from another file, and count as further "
    "samples. If the files hold the same samples, run `workbench undo`.",
    "versioned": "{:,} rows without an id equal rows that this file held before, and count once. "
    "If they are further samples, import them under another file name, or give them ids.",
    "copied": "{:,} rows without an id are in a copy of a file that was imported before, and count "
    "once. If they are further samples, give them ids.",
    "earlier": "{:,} rows came in under an earlier release, which read them otherwise, and stay as "
    "they are. For today's reading, `workbench undo` that import first.",
    "empty": "{:,} chains have no text, and count like any other. Check that none is a totals row.",
}


def import_chains(
    study: StudyFolder, paths: Sequence[Path], options: ChainOptions, dry_run: bool
) -> Imported:
    """Commit every file's new chains at once, or nothing if a row is bad."""
    tally: Counter[str] = Counter()
    flags = {"answers": options.answers, "model": options.model, "dataset": options.dataset}
    with study.writing(dry_run):
        job = Import(study, "import chains", paths, options.reading, flags)
        pairing = Pairing(
            study,
            lambda: (row for path in job.sources for row in rows_ahead(path, options.reading)),
        )
        chains = _chains_to_store(study, job, options, pairing, tally)
        shown = DryRun()
        if dry_run:
            shown = preview(chains)
            deque(chains, maxlen=0)
        else:
            job.commit(study.chains, chains)
    warnings = [text.format(tally[key]) for key, text in _WARNINGS.items() if tally[key]]
    return {
        "added": tally["added"],
        "already_present": tally["present"],
        "warnings": options.reading.warnings
        + pairing.warnings()
        + warnings
        + job.warnings(tally["added"]),
        **shown,
    }


def _chains_to_store(
    study: StudyFolder, job: Import, options: ChainOptions, pairing: Pairing, tally: Counter[str]
) -> Iterator[Chain]:
    stored = Scratch()
    source_ids = Scratch()
    seen = Scratch()
    for old in job.rest.chains.rows(["chain_id", "source_id", *DESCRIPTIVE_COLUMNS]):
        stored[old["chain_id"]] = repr(description(old))
        source_ids.add(old["source_id"] or "")
    names = {name: run for run, name in run_names(study.path).items()}
    replaced = values_of((step.shard for step in job.replaced), "chain_id")
    for path, file in zip(job.sources, job.files, strict=True):
        samples = Samples(
            job, file, lambda chain_id: stored.get(chain_id) or seen.get(chain_id), tally
        )
        came_before = _EarlierReading(job, file)
        file["rows"] = 0
        file["splits_replies"] = True
        for row, read in read_chains(path, options, pairing):
            if read["run"] in names:
                raise row.error(
                    f"{brief(read['run'])} is already the name of the run {names[read['run']]}. "
                    "Change that with `workbench runs rename`, or give these chains another model."
                )
            if (
                isinstance(row, Interpreted)
                and not stored.get(read["chain_id"])
                and came_before(read)
            ):
                tally.update(["present", "earlier"])
                continue
            chain = read if read["source_id"] or is_export(row) else samples.numbered(read)
            if described := stored.get(chain["chain_id"]):
                tally["present"] += 1
                tally["redescribed"] += repr(description(chain)) != described
            elif not seen.add(chain["chain_id"]):
                tally["repeated"] += 1
            else:
                tally["present" if chain["chain_id"] in replaced else "added"] += 1
                tally["untyped"] += transition(chain) == UNANSWERED
                tally["edited"] += is_export(row) and row.name("chain_id") != chain["chain_id"]
                if chain["source_id"]:
                    tally["reused"] += not source_ids.add(chain["source_id"])
                tally["empty"] += not chain["chain"].strip()
                file["rows"] += 1
                yield chain
    _require_unused(study, job, {chain_id for chain_id in replaced if not seen.get(chain_id)})


class _EarlierReading:
    """Tells whether a row came in before replies were split. Read anew, it would count twice."""

    def __init__(self, job: Import, file: InputFile) -> None:
        readings = [
            (step, other)
            for step, other in job.readings_of(file)
            if step not in job.replaced and "splits_replies" not in other
        ]
        self._shards = [step.shard for step, _ in readings]
        self._is_same_file = any(other["sha256"] == file["sha256"] for _, other in readings)
        if job.was_noted_unlogged(file):
            self._shards += [step.shard for step in job.unattributed(file)]
            self._is_same_file = bool(self._shards)

    def __call__(self, chain: Chain) -> bool:
        return self._is_same_file or (
            chain["source_id"] is not None and chain["source_id"] in self._ids
        )

    @cached_property
    def _ids(self) -> set[str]:
        return values_of(self._shards, "source_id")


def _require_unused(study: StudyFolder, job: Import, gone: set[str]) -> None:
    if gone and (
        used := gone & {*study.ratings.values("chain_id"), *drawn_chains(study)["chain_id"]}
    ):
        step = job.replaced[0]
        raise WorkbenchError(
            f"This would replace {step}, which read the same file with other options, but "
            f"{len(used):,} of its chains are drawn or rated. If you mean it, run `workbench undo "
            f"{step.number} --force` first."
        )
