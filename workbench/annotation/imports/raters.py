"""Who gave a file's ratings, where it names nobody or spells a name in two ways."""

from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from workbench.annotation.imports.options import ImportOptions
from workbench.errors import listing
from workbench.files.row import Row
from workbench.rows import Rating
from workbench.study.ratings import case_twins, unnamed_rater


def with_unnamed_raters(
    path: Path, rows: list[Row], options: ImportOptions, warnings: list[str]
) -> list[Row]:
    """Numbers each chain's votes, if most chains have several and no column could say whose."""
    if any("annotator" in row or "chain_id" not in row or row.sheet for row in rows):
        return rows
    by_question = defaultdict(list)
    for row in rows:
        by_question[_question(row, options)].append(row)
    repeated = [own for own in by_question.values() if len(own) > 1]
    differing = {
        name
        for own in repeated
        for name in own[0].cells
        if len({str(row.get(name)) for row in own}) > 1
    }
    answers = differing & set(options.behaviours)
    # One person's file may repeat its rows, but does not contradict them.
    if (
        2 * len(repeated) <= len(by_question)
        or differing - answers
        or (options.annotator and not answers)
    ):
        return rows
    warnings.append(
        f"{path} has several votes for a chain and names no rater, so they count as votes by "
        "unnamed raters. They give labels, Fleiss' κ and α, but no Cohen's κ."
    )
    cast = Counter[tuple]()
    named = []
    for row in rows:
        cast[question := _question(row, options)] += 1
        rater = unnamed_rater(options.annotator or path.stem, cast[question])
        named.append(Row({**row.cells, "annotator": rater}, row.where))
    return named


def _question(row: Row, options: ImportOptions) -> tuple:
    return row.name("chain_id"), *(name for name in options.versions if name in row)


def in_one_case(ratings: list[Rating], known: Collection[str], warnings: list[str]) -> list[Rating]:
    """Names that differ only in case are one person's, unless both answered the same question."""
    asked = defaultdict(set)
    for rating in ratings:
        asked[rating["annotator"]].add(
            (rating["chain_id"], rating["behaviour"], rating["rated_at"])
        )
    usual = {}
    for spellings in case_twins([*sorted(known), *asked]):
        first, *others = spellings
        for name in others:
            if name in known:
                continue
            if "@" not in name and asked[name] & asked[first]:
                warnings.append(
                    f"{first} and {name} differ only in case, but rate the same chains in this "
                    "file, so they count as two raters."
                )
            else:
                usual[name] = first
    if usual:
        pairs = listing(f"{name} as {first}" for name, first in usual.items())
        warnings.append(f"Names that differ only in case are one rater's: this reads {pairs}.")
    return [r | {"annotator": usual.get(r["annotator"], r["annotator"])} for r in ratings]
