"""Tables of the report whose columns follow the study's raters, behaviours or answer types."""

from collections.abc import Mapping, Sequence

from workbench.formats import (
    MISSING,
    count,
    decimal,
    ordinal,
    percent,
    run_origin,
    significant,
    significant_interval,
    words,
)
from workbench.presentation.tables.classifiers import share_interval
from workbench.presentation.tables.table import Cell, Table, behaviours, figures, measured, names
from workbench.results.agreement import Agreement
from workbench.results.corpus import AnswerHabits, RunQuality
from workbench.results.internals import AnswerAttention, AttentionCell
from workbench.results.prevalence import PartShares, Share
from workbench.rows import ANSWER_TYPES, RunSettings

_NO_KAPPA = "no chain is shared, or the answers never vary"


def against_the_rest(agreement: Agreement, titles: Mapping[str, str]) -> Table:
    raters = agreement["against_the_rest"]
    return Table(
        names("rater", (rater["annotator"] for rater in raters)),
        *(
            figures(
                titles[name],
                (
                    Cell(decimal(own["kappa"]), f"n = {own['n']:,}") if own else Cell(MISSING)
                    for own in (rater["behaviours"].get(name) for rater in raters)
                ),
            )
            for name in agreement["behaviours"]
        ),
    ).explained(_NO_KAPPA)


def by_round(agreement: Agreement, titles: Mapping[str, str]) -> Table:
    rows = sorted(agreement["rounds"], key=lambda row: row["behaviour"])
    return Table(
        behaviours((row["behaviour"] for row in rows), titles),
        names(
            "definition",
            ("current" if row["current"] else f"earlier, {row['version']}" for row in rows),
        ),
        measured("round", rows, "round", str),
        measured("κ", rows, "kappa"),
        measured("chains", rows, "n", count),
    )


def shares_by(rows: Sequence[PartShares], titles: Sequence[str]) -> Table:
    """Each raw share, with the estimate as its note. With no raw share, the estimate alone."""
    by_behaviour = zip(*(row["behaviours"].values() for row in rows), strict=True)
    is_by_transition = rows[0]["by"].endswith("transition")
    values = (words(row["value"]) for row in rows)
    return Table(
        names(
            "chains",
            (
                each.replace("unanswered", "no transition") if is_by_transition else each
                for each in values
            ),
        ),
        measured("n", rows, "chains", count),
        *(
            figures(title, map(_share, own))
            for title, own in zip(titles, by_behaviour, strict=True)
        ),
    ).explained("too few of those chains were predicted or rated")


def attention_by_answer(cells: Sequence[AttentionCell]) -> Table:
    return Table(
        names("dataset", (cell["dataset"] for cell in cells)),
        names("prompt", (words(cell["condition"]) for cell in cells)),
        *(
            figures(
                f"{words(kind)} answers",
                (_attention(cell["by_answer"].get(kind)) for cell in cells),
            )
            for kind in ANSWER_TYPES
        ),
    ).explained("the model gave no such answer")


def runs(rows: Sequence[RunQuality], settings: Mapping[str, RunSettings]) -> Table:
    return Table(
        names("run", (row["run"] for row in rows)),
        names(
            "origin", (f"{row['model']}: {run_origin(settings.get(row['run']))}" for row in rows)
        ),
        measured("chains", rows, "chains", count),
        measured("cut by the token limit", rows, "cut_share", percent),
        names("places chosen, standard", (_places(row["standard"]) for row in rows)),
        names("places chosen, CoT", (_places(row["cot"]) for row in rows)),
    ).explained("the imported file does not say why its chains ended")


def _share(share: Share) -> Cell:
    if share["estimate"] is None:
        return Cell(percent(share["raw"]))
    if share["raw"] is None:
        return Cell(percent(share["estimate"]), share_interval(share))
    return Cell(percent(share["raw"]), f"{percent(share['estimate'])} {share_interval(share)}")


def _attention(found: AnswerAttention | None) -> Cell:
    if found is None:
        return Cell(MISSING)
    bounds = f"{significant_interval(found['interval'])}, " if found["interval"] else ""
    return Cell(significant(found["sas_per_row"]), f"{bounds}n = {found['prompts']:,}")


def _places(habits: AnswerHabits) -> str:
    shares = habits["position_shares"].items()
    return (
        ", ".join(f"{ordinal(int(place))} {share:.0%}" for place, share in shares) or "no answers"
    )
