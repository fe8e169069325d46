"""Who gave a file's ratings, where it numbers them, names nobody or spells a name in two ways."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from workbench.annotation.annotations import Annotation
from workbench.annotation.imports.options import ImportOptions
from workbench.errors import Notice, WorkbenchError, listing
from workbench.io.files.row import Row
from workbench.rows import Rating
from workbench.study.columns import RATING_DETAILS
from workbench.study.ratings.current import case_twins, unnamed_rater

_OF_ONE_RATER = {"rated_at", "updated_at", "round", "role"}
_FIRST_SERVER = "label-studio"


def with_unnamed_raters(
    path: Path, rows: list[Row], options: ImportOptions, warnings: list[Notice]
) -> list[Row]:
    """Numbers each chain's votes, if most chains have several and no column could say whose."""
    if any("annotator" in row or row.sheet for row in rows):
        return rows
    by_question = defaultdict(list)
    for row in rows:
        by_question[_question(row, options)].append(row)
    repeated = [own for own in by_question.values() if len(own) > 1]
    if 2 * len(repeated) <= len(by_question) or None in {question[0] for question in by_question}:
        return rows
    kinds = {
        name: [len({str(row.get(name)) for row in own}) for own in repeated]
        for name in rows[0].cells
    }
    differing = {name for name, counts in kinds.items() if max(counts) > 1}
    # One person's file may repeat its rows, or answer again later, but does not contradict itself.
    if differing & _OF_ONE_RATER or (options.annotator and differing.isdisjoint(options.versions)):
        return rows
    for name in sorted(differing - {*options.behaviours, *RATING_DETAILS}):
        if sum(kinds[name]) >= 0.95 * sum(map(len, repeated)) and not all(
            row.is_yes_no(name) for row in rows
        ):
            raise rows[0].error(
                f"each chain has several votes, and {name} may say whose they are. If a column "
                f"does, use --map YOURS=annotator. If not, add --map {name}=ignore."
            )
    text = (
        "{path} has several votes for a chain and names no rater, so they count as votes by "
        "unnamed raters. They give labels, Fleiss' κ and α, but no Cohen's κ."
    )
    warnings.append(Notice("unnamed_raters", text, path=path))
    cast = Counter[tuple]()
    named = []
    for row in rows:
        cast[question := _question(row, options)] += 1
        rater = unnamed_rater(options.annotator or path.stem, cast[question])
        named.append(Row({**row.cells, "annotator": rater}, row.where))
    return named


def _question(row: Row, options: ImportOptions) -> tuple:
    chain = row.name("chain_id") or row.name("chain") or row.name("text")
    return chain, *(name for name in options.versions if name in row)


def in_one_case(
    ratings: Iterable[Rating], known: Collection[str], warnings: list[Notice]
) -> dict[str, str]:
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
                text = (
                    "{first} and {second} differ only in case, but rate the same chains in this "
                    "file, so they count as two raters."
                )
                warnings.append(Notice("case_twins", text, first=first, second=name))
            else:
                usual[name] = first
    if usual:
        pairs = listing(f"{name} as {first}" for name, first in usual.items())
        text = "Names that differ only in case are one rater's: this reads {pairs}."
        warnings.append(Notice("case_joined", text, pairs=pairs))
    return {name: usual.get(name, name) for name in asked}


def name_accounts(
    path: Path, annotations: Sequence[Annotation], known: Mapping[str, str], options: ImportOptions
) -> dict[str, str]:
    """A name for each author: an email if one is known, else SERVER#NUMBER.

    `known` gives the annotator of each annotation that the study has. One of those in the file
    proves which server it comes from.
    """
    authors = {each.author for each in annotations}
    seen_as = {each.author: known[each.source] for each in annotations if each.source in known}
    names = seen_as | {a: a for a in authors if not a.isdigit()} | options.emails
    if not (unnamed := authors - names.keys()):
        return names
    servers = {_server(name) for name in known.values()} - {None}
    server = options.server or next(filter(None, map(_server, seen_as.values())), None)
    if server is None and servers:
        raise WorkbenchError(
            f"{path} names annotators by number ({listing(sorted(unnamed))}), and nothing shows "
            f"whether it comes from the same server as earlier imports ({listing(servers)}). Add "
            "--server with that name if it does, or a new name if not; or give emails with --users."
        )
    return names | {number: f"{server or _FIRST_SERVER}#{number}" for number in unnamed}


def _server(annotator: str) -> str | None:
    server, _, number = annotator.rpartition("#")
    return server if server and number.isdigit() else None
