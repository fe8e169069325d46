"""Ratings in Label Studio's own exports: JSON, JSON-MIN, CSV, TSV and snapshots."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.annotation.annotations import EDITED_BY, PREDICTED, Annotation, read_annotations
from workbench.annotation.imports.accounts import name_accounts
from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.options import ImportOptions
from workbench.errors import WorkbenchError, listing
from workbench.files.reading import IGNORE
from workbench.files.row import Row
from workbench.rows import Rating
from workbench.study.ratings import HUMAN, VOTE, rater_name

Known = dict[str, dict[str, Rating]]
"""The study's latest row for each annotation and behaviour."""


def export_ratings(
    path: Path,
    rows: Iterable[Row],
    options: ImportOptions,
    chains: ChainIndex,
    known: Known,
    warnings: list[str],
) -> Iterator[Rating]:
    annotations = [annotation for row in rows for annotation in read_annotations(row)]
    if not annotations:
        warnings.append(f"{path} holds no submitted annotation. Skips and drafts do not count.")
        return
    if options.annotator:
        warnings.append(
            f"--annotator {options.annotator} does not apply to {path}, whose accounts say who "
            "rated. Name those with --users FILE."
        )
    single, multiple = _controls(path, annotations, options, warnings)
    authors = {source: next(iter(stored.values()))["annotator"] for source, stored in known.items()}
    names = name_accounts(path, annotations, authors, options)
    flagged = set()
    fields = options.field_for("chain_id"), options.field_for("chain")
    for annotation in annotations:
        chain_id = chains.of_task(annotation.task, *fields, annotation.is_flat)
        for name, value in _answers(annotation, single, multiple, options).items():
            rating: Rating = {
                "chain_id": chain_id,
                "annotator": rater_name(names[annotation.author]),
                "kind": options.kind or HUMAN,
                "role": VOTE,
                "behaviour": name,
                "value": value,
                "round": None,
                "version": options.versions[name],
                "rated_at": annotation.rated_at,
                "source": annotation.source,
                "note": annotation.note(options.field_for("note")),
                "seconds": annotation.seconds,
                "flag": _flag(annotation),
                "where": annotation.task.where,
            }
            if stored := known.get(annotation.source, {}).get(name):
                rating = _with_known(rating, stored, options)
            if rating["flag"]:
                flagged.add(annotation.source)
            yield rating
    if flagged:
        warnings.append(
            f"{path}: {len(flagged):,} answers are stored but do not count, since someone else "
            "gave or edited them, or they were filled in from a prediction."
        )
    if numbered := sorted({name for each in annotations if "#" in (name := names[each.author])}):
        warnings.append(
            f"{path} gives no emails for {listing(numbered)}. Add them with --users FILE."
        )


def _flag(annotation: Annotation) -> str | None:
    if annotation.editor:
        return f"{EDITED_BY}account {annotation.editor}"
    return PREDICTED if annotation.predicted else None


def _with_known(rating: Rating, stored: Rating, options: ImportOptions) -> Rating:
    """Adds what an export cannot say about an annotation that the study knows already."""
    is_edit = (stored["flag"] or "").startswith(EDITED_BY)
    keeps_flag = stored["flag"] and (stored["rated_at"] == rating["rated_at"] or not is_edit)
    return rating | {
        "annotator": rating["annotator"] if "#" in stored["annotator"] else stored["annotator"],
        "kind": options.kind or stored["kind"],
        "role": stored["role"],
        "round": stored["round"],
        "version": stored["version"],
        "note": rating["note"]
        or (stored["note"] if stored["rated_at"] == rating["rated_at"] else None),
        "flag": stored["flag"] if keeps_flag else rating["flag"],
    }


def _controls(
    path: Path, annotations: list[Annotation], options: ImportOptions, warnings: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The yes/no control of each behaviour, and the controls whose choices are behaviours."""
    values: dict[str, set[str]] = {}
    for annotation in annotations:
        for control, chosen in annotation.controls.items():
            values.setdefault(control, set()).update(map(options.name_of, chosen))
    fields = {"chain_id", "chain", "note", "prompt", "answer", IGNORE}
    single = {options.name_of(c): c for c in values if options.name_of(c) in options.versions}
    others = [c for c in values if options.name_of(c) not in {*fields, *options.versions}]
    # Beside yes/no controls, a column that holds behaviours' names is more likely task data.
    multiple = [] if single else [c for c in others if values[c] & options.versions.keys()]
    if not single and not multiple:
        raise WorkbenchError(
            f"{path}: expected controls or choices named {listing(options.versions)}; found the "
            f"controls {listing(others)}. Say which is which with --map NAME=BEHAVIOUR."
        )
    chosen_ever = set().union(*(values[control] for control in multiple))
    if absent := [name for name in options.versions if name not in {*single, *chosen_ever}]:
        warnings.append(
            f"{path}: nobody ticked {listing(absent)}, so those count as no. If the form did not "
            "offer them, run `workbench undo`, and import with --only for each one that it did."
            if multiple
            else f"{path} has no control for {listing(absent)}. See --map."
        )
    unmapped = chosen_ever - {*options.versions, IGNORE} or {
        c for c in others if values[c] & {"yes", "no"}
    }
    if unmapped:
        warnings.append(f"{path}: these were not imported: {listing(sorted(unmapped))}. See --map.")
    return single, multiple


def _answers(
    annotation: Annotation, single: dict[str, str], multiple: list[str], options: ImportOptions
) -> dict[str, bool | None]:
    if multiple:
        ticked = {options.name_of(v) for c in multiple for v in annotation.controls.get(c, ())}
        return {name: name in ticked for name in options.versions}
    cells = {
        name: ", ".join(annotation.controls.get(control, ())) for name, control in single.items()
    }
    return {name: Row(cells, annotation.task.where).yes_no(name) for name in cells}
