"""Choosing among the classifiers' versions, and labelling with one."""

from workbench.formats import MISSING, count, counted, decimal, percent, signed
from workbench.presentation.blocks import Blocks
from workbench.presentation.context import Context
from workbench.presentation.table import Table, figures, measured, names, texts
from workbench.presentation.views.classifiers import mean_macro_f1, model_of
from workbench.results.classifiers import (
    Chosen,
    Contradicted,
    Labelling,
    Versions,
    VersionsCompared,
)

_MOST_LISTED = 30


def listed(result: Versions, context: Context) -> Blocks:
    if not (rows := result["versions"]):
        yield "The study has no classifiers yet."
    states = (
        " (current)" * (r["version"] == result["current"]) + ", stale" * r["stale"] for r in rows
    )
    yield Table(
        names("version", (row["version"] + state for row, state in zip(rows, states, strict=True))),
        texts("trained", (row["trained_at"][:10] for row in rows)),
        texts("model", (model_of(row["encoder"]) + ", shared" * row["shared"] for row in rows)),
        texts("on", (row["trained_on"] for row in rows)),
        measured("chains", rows, "chains", count),
        measured("folds", rows, "folds", count),
        figures("mean macro-F1", map(mean_macro_f1, rows)),
        figures(
            "meet the aim",
            (
                f"{len(row['meet_target'])} of {len(row['behaviours'])}"
                if row["folds"]
                else MISSING
                for row in rows
            ),
        ),
        missing="it was trained without cross-validation",
    )


def compared(result: VersionsCompared, context: Context) -> Blocks:
    sides = {"first": result["first"], "second": result["second"]}
    settings = result["settings"]
    yield Table(
        names("setting", settings),
        *(texts(v, (both[n] for both in settings.values())) for n, v in enumerate(sides.values())),
    )
    found = result["behaviours"].values()
    scores: list = [*(each["macro_f1"] or {} for each in found), result["mean_macro_f1"] or {}]
    yield Table(
        names("macro-F1", [*map(context.title, result["behaviours"]), "mean"]),
        *(measured(version, scores, side) for side, version in sides.items()),
        measured("change", scores, "change", signed, "interval"),
        figures("labels changed", [*(percent(each["labels_changed"]) for each in found), ""]),
        caption=f"Scores are out of fold, on the {result['chains']:,} rated chains that both have. "
        f"Both have labelled {counted(result['labelled_by_both'], 'chain')}.",
    )


def chosen(card: Chosen, context: Context) -> Blocks:
    origin = f", copied from {card['origin']}" * card["copied"]
    yield f"The current classifier is {card['version']} ({model_of(card['encoder'])}){origin}."


def contradicted(result: Contradicted, context: Context) -> Blocks:
    rows = result["rows"][:_MOST_LISTED]
    yield Table(
        names("chain", (row["source_id"] or row["chain_id"] for row in rows)),
        context.behaviours(row["behaviour"] for row in rows),
        texts("rated", (f"{'yes' if row['label'] else 'no'} ({row['basis']})" for row in rows)),
        measured("probability of yes", rows, "probability", decimal),
    )
    yield (
        f"Classifier {result['classifier']} contradicts {counted(len(result['rows']), 'label')} "
        f"on {counted(result['chains'], 'chain')}."
        + f" These are its surest {_MOST_LISTED}."
        * (len(result["rows"]) > _MOST_LISTED)
    )
    if rows:
        yield "To rule on them in a spreadsheet: `workbench export contradicted FILE.csv`."


def labelled(result: Labelling, context: Context) -> Blocks:
    done = result["already_present"]
    yield (
        f"Labelled {counted(result['labelled'], 'chain')} with classifier {result['classifier']}, "
        f"trained on {result['trained_on']} chains"
        + f"; {done:,} had its labels already" * bool(done)
        + "."
    )
    if result["dtype"] not in (None, "float32"):
        yield f"Computed in {result['dtype']}. --dtype float32 is exact, and slower."
    if result["output"]:
        yield f"Wrote {result['output']}."
