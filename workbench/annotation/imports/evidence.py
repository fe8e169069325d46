"""Imports the spans of chains that raters marked as showing a behaviour."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, cast

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.errors import Notice, brief, choices, listing
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row
from workbench.io.history.imports import Choice, Import, Reading, preview
from workbench.results import DryRun
from workbench.results.annotation import EvidenceImported
from workbench.rows import Evidence
from workbench.study.chains.answers import FINAL_RESPONSE, own_cells
from workbench.study.columns import column_key, names_by_title
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    EVIDENCE_KEY,
    consensus,
    current_evidence,
    current_ratings,
    rater_name,
)


class _Span(NamedTuple):
    chain_id: str
    annotator: str
    behaviour: str
    start: int
    end: int


_key_of = itemgetter(*EVIDENCE_KEY)
_Key = tuple[str, str, str]
"""A chain, an annotator and a behaviour."""


def import_evidence(
    study: StudyFolder, paths: Sequence[Path], reading: ReadSettings, dry_run: bool, choice: Choice
) -> EvidenceImported:
    """An annotator's spans for a chain and behaviour replace those that they gave before."""
    study.require_chains()
    with study.writing(dry_run):
        job = Import(study, "import evidence", paths, reading, choice._asdict())
        job.look_back(["start"])
        reader = _SpanReader(study)
        positions = {
            reader.span(row): position
            for position, path in enumerate(job.sources)
            for row in read_rows(path, reading, ["chain_id"])
        }
        given = _by_key(positions)
        job.keep_versions(lambda old: any(_key_of(row) in given for row in old.rows()))
        # A file that came in before was marked for the definitions of that time.
        same = (each for each in job.replaced if job.is_correction or job.is_repeat(each))
        versions = study.codebook.versions | {
            row["behaviour"]: row["version"] for each in same for row in each.rows()
        }
        current = current_evidence(study, versions)
        known = _by_key(map(_Span._make, current[list(_Span._fields)].to_numpy()))
        changed = [key for key in given if given[key] != known.get(key)]
        spans = [span for key in changed for span in sorted(given[key])]

        def doubt(earlier: Reading) -> str | None:
            rows = list(earlier.rows())
            if count := sum(_key_of(row) not in given for row in rows):
                return f"this reading lacks {count:,} of its spans"
            old = {r["behaviour"] for r in rows if r["version"] != versions.get(r["behaviour"])}
            return f"was marked for another definition of {listing(sorted(old))}" if old else None

        is_repeat = job.replaced and not changed and not any(map(doubt, job.replaced))
        now = datetime.now(UTC)
        marked = [
            (position, span._asdict() | {"version": versions[span.behaviour], "marked_at": now})
            for span, position in sorted(positions.items(), key=itemgetter(1, 0))
        ]
        if is_repeat or not job.goes_ahead(doubt, bool(changed)):
            job.replaced, marked = [], []
        if not dry_run:
            job.commit(study.evidence, cast(list[tuple[int, Evidence]], marked))
    return {
        "added": len(spans),
        "already_present": len(positions) - len(spans),
        "replaced": sum(len(known.get(key, ())) for key in changed),
        "chains": len({chain_id for chain_id, _, _ in given}),
        "warnings": reading.warnings + _unused_warnings(study, given) + job.warnings(len(spans)),
        **(preview(span._asdict() for span in spans) if dry_run else DryRun()),
    }


class _SpanReader:
    def __init__(self, study: StudyFolder) -> None:
        self._chains = ChainIndex(study)
        self._codebook = study.codebook
        self._raters = {*study.ratings.values("annotator"), *study.evidence.values("annotator")}
        self._spellings = {name.casefold(): name for name in sorted(self._raters)}
        rows = study.chains.rows(["chain_id", "chain"])
        self._lengths = {chain["chain_id"]: len(chain["chain"]) for chain in rows}
        self._names = names_by_title(study.codebook) | {name: name for name in study.codebook.names}

    def span(self, row: Row) -> _Span:
        row.require(*_Span._fields)
        chain_id = self._chains.by_id(row.filled("chain_id"), row)
        if (behaviour := self._names.get(column_key(row.filled("behaviour")))) is None:
            raise row.error(
                f"the codebook has no behaviour {brief(row.name('behaviour'))}. Use one of "
                f"{choices(self._codebook.names)}, or add it to codebook.toml."
            )
        if row.name("version") not in (None, self._codebook.versions[behaviour]):
            raise row.error(
                f"the span was marked for another definition of {behaviour} than codebook.toml "
                "holds. Restore that definition, or remove the row."
            )
        start = row.integer("start")
        end = row.integer("end")
        length = self._lengths[chain_id]
        if start is None or end is None or not 0 <= start < end <= length:
            raise row.error(
                f"expected 0 ≤ start < end ≤ {length}, the chain's length, found {start} and "
                f"{end}. Count characters from 0, as Python does, with the end left out."
            )
        if (rater := rater_name(row.filled("annotator"))) not in self._raters:
            rater = self._spellings.setdefault(rater.casefold(), rater)
        return _Span(chain_id, rater, behaviour, start, end)


def _by_key(spans: Iterable[_Span]) -> dict[_Key, set[_Span]]:
    found = defaultdict(set)
    for span in spans:
        found[span.chain_id, span.annotator, span.behaviour].add(span)
    return found


def _unused_warnings(study: StudyFolder, given: dict[_Key, set[_Span]]) -> list[Notice]:
    labels = consensus(current_ratings(study)[0], with_reviews=True)
    positives = labels[labels["label"].fillna(False)]
    used = set(zip(positives["chain_id"], positives["behaviour"], strict=True))
    whole = {each.name for each in study.codebook.behaviours if each.scope == "chain"}
    warnings = []
    if count := sum(len(spans) for (c, _, b), spans in given.items() if (c, b) not in used):
        text = (
            "{count:,} [span is in a chain that is|spans are in chains that are] not labelled yes "
            "for [its|their] behaviour. [It is|They are] kept, and training uses [it|them] once "
            "the label is yes."
        )
        warnings.append(Notice("spans_in_negatives", text, count=count))
    marked = study.chains.by_chain({chain_id for chain_id, _, _ in given}, ["extra"])
    if count := sum(FINAL_RESPONSE in own_cells(chain) for chain in marked.values()):
        text = (
            "{count:,} of these chains [was|were] taken out of a longer reply. [Its|Their] spans "
            "must count from the chain's own start: check one with `workbench show`."
        )
        warnings.append(Notice("spans_in_replies", text, count=count))
    if names := sorted(whole & {behaviour for _, _, behaviour in given}):
        text = (
            'codebook.toml gives {names} the scope "chain", so training leaves those spans aside. '
            'To use them, set scope = "passage".'
        )
        warnings.append(Notice("spans_unused", text, names=listing(names)))
    return warnings
