"""Ratings in Label Studio's own exports: JSON, JSON-MIN, CSV, TSV and snapshots."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.annotation.annotations import EDITED_BY, PREDICTED, Annotation, read_annotations
from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.controls import find_controls
from workbench.annotation.imports.options import ImportOptions
from workbench.annotation.imports.raters import name_accounts
from workbench.errors import Notice, listing
from workbench.io.files.row import Row
from workbench.rows import Rating
from workbench.study.columns import column_key
from workbench.study.ratings.current import HUMAN, SKIPPED, VOTE, rater_name

Known = dict[str, dict[str, Rating]]
"""The study's latest row for each annotation and behaviour."""


def export_ratings(
    path: Path,
    rows: Iterable[Row],
    options: ImportOptions,
    chains: ChainIndex,
    known: Known,
    warnings: list[Notice],
) -> Iterator[Rating]:
    annotations: list[Annotation] = []
    task_data = set[str]()
    for row in map(options.reading.reached, rows):
        acts = [each.last_act(options.versions) for each in read_annotations(row, with_skips=True)]
        raters = {each.author for each in acts if not each.is_skip}
        # A skip matters only where it may withdraw an answer.
        annotations += [each for each in acts if each.author in raters or each.source in known]
        if "annotation_id" in row and row.get("annotation_id") is None:
            task_data.update(key for key in map(column_key, row.cells) if row.get(key) is not None)
    if not annotations:
        text = "{path} holds no submitted annotation. Skips and drafts do not count."
        warnings.append(Notice("no_ratings", text, path=path))
        return
    if options.annotator:
        text = (
            "--annotator {annotator} does not apply to {path}, whose accounts say who rated. Name "
            "those with --users FILE."
        )
        warnings.append(Notice("unused_option", text, annotator=options.annotator, path=path))
    answered = [each for each in annotations if not each.is_skip]
    controls = answered and find_controls(path, answered, task_data, options, warnings)
    authors = {source: next(iter(stored.values()))["annotator"] for source, stored in known.items()}
    names = name_accounts(path, annotations, authors, options)
    flagged = set()
    fields = options.field_for("chain_id"), options.field_for("chain")
    for annotation in annotations:
        task = options.reading.reached(annotation.task)
        chain_id = chains.of_task(task, *fields, annotation.is_flat)
        answers: dict[str, bool | None] = dict.fromkeys(options.versions)
        if controls and not annotation.is_skip:
            answers = controls.answers(annotation, options)
        for name, value in answers.items():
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
            if annotation.is_skip:
                rating["source"] += SKIPPED
            if rating["flag"]:
                flagged.add(annotation.source)
            yield rating
    if flagged:
        text = (
            "{path}: {count:,} [answer is|answers are] stored but [does|do] not count, since "
            "someone else gave or edited [it, or it was|them, or they were] filled in from a "
            "prediction."
        )
        warnings.append(Notice("flagged_ratings", text, path=path, count=len(flagged)))
    if numbered := sorted({name for each in annotations if "#" in (name := names[each.author])}):
        text = "{path} gives no emails for {accounts}. Add them with --users FILE."
        warnings.append(Notice("no_emails", text, path=path, accounts=listing(numbered)))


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
