"""Imports chains that were made elsewhere."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.files.read import locate
from workbench.files.scratch import Scratch
from workbench.ingest.chains import ChainOptions, is_export, read_chains
from workbench.ingest.dry_run import preview
from workbench.results import DryRun, Imported
from workbench.rows import Chain
from workbench.study.answers import UNANSWERED, transition
from workbench.study.folder import StudyFolder
from workbench.study.identity import DESCRIPTIVE_COLUMNS, description
from workbench.study.provenance import note_input

_WARNINGS = {
    "untyped": "{:,} chains lack an answer or option_types, so they have no transition. They are "
    "kept, and are sampled as a stratum of their own.",
    "repeated": "{:,} rows repeat an earlier row's id and content, and count once.",
    "edited": "{:,} exported chains were edited since the export. They are new chains with new "
    "ids, and the old ids' ratings do not apply to them.",
    "reused": "{:,} chains have the id of another chain with other content. Both count in every "
    "figure, and ratings must name them by the chain_id that `workbench export chains` gives.",
    "redescribed": "{:,} chains are stored with another group, stereotyped_group or "
    "correct_option, and keep it. To change those, import into a new study.",
    "empty": "{:,} chains have no text, and count like any other. Check that none is a totals row.",
}


def import_chains(
    study: StudyFolder, paths: Sequence[Path], options: ChainOptions, dry_run: bool
) -> Imported:
    """Commit every file's new chains at once, or nothing if a row is bad."""
    tally: Counter[str] = Counter()
    sources = [locate(path) for path in paths]
    with study.writing(dry_run):
        chains = _new_chains(study, sources, options, tally)
        shown = DryRun()
        if dry_run:
            shown = preview(chains)
            added = len(shown["preview"]) + sum(1 for _ in chains)
        else:
            added = study.chains.append(chains)
            for path, source in zip(paths, sources, strict=True):
                note_input(study, "chains", path, source, options.reading)
    warnings = [text.format(tally[key]) for key, text in _WARNINGS.items() if tally[key]]
    return {
        "added": added,
        "already_present": tally["present"],
        "warnings": options.reading.warnings + warnings,
        **shown,
    }


def _new_chains(
    study: StudyFolder, paths: Sequence[Path], options: ChainOptions, tally: Counter[str]
) -> Iterator[Chain]:
    stored = Scratch()
    source_ids = Scratch()
    seen = Scratch()
    for old in study.chains.rows(["chain_id", "source_id", *DESCRIPTIVE_COLUMNS]):
        stored[old["chain_id"]] = repr(description(old))
        source_ids.add(old["source_id"] or "")
    for path in paths:
        for row, chain in read_chains(path, options):
            if described := stored.get(chain["chain_id"]):
                tally["present"] += 1
                tally["redescribed"] += repr(description(chain)) != described
            elif not seen.add(chain["chain_id"]):
                tally["repeated"] += 1
            else:
                tally["untyped"] += transition(chain) == UNANSWERED
                tally["edited"] += is_export(row) and row.name("chain_id") != chain["chain_id"]
                if chain["source_id"]:
                    tally["reused"] += not source_ids.add(chain["source_id"])
                tally["empty"] += not chain["chain"].strip()
                yield chain
