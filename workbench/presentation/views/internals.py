"""What attention, probes and steering found, and how that goes with the behaviours."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from workbench.formats import (
    MISSING,
    count,
    counted,
    interval,
    p_value,
    percent,
    signed,
    significant,
    words,
)
from workbench.presentation.blocks import Blocks, Details, Heading, Plot, Shaded, Token, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import internals as plots
from workbench.presentation.table import Cell, Column, Table, figures, measured, names, with_size
from workbench.presentation.views.changes import LEVEL, MEASURES
from workbench.results.internals import (
    AnswerAttention,
    AttentionCell,
    BalancedAttention,
    ByRun,
    Contrast,
    ProbeRow,
    RunAttention,
    RunProbes,
    RunSteering,
    TokenView,
)
from workbench.rows import ANSWER_TYPES
from workbench.study.chains.runs import run_id

_CONTRASTED = {
    "sas_per_row": "SAS per row",
    "abs_sas_per_row": "|SAS| per row",
    "probe_confidence": "probe confidence",
}
_PROBE_SCORES = {
    "fidelity": "fidelity_accuracy",
    "precision": "fidelity_precision",
    "recall": "fidelity_recall",
    "F1": "fidelity_f1",
    "probe accuracy": "probe_accuracy",
    "model accuracy": "model_accuracy",
    "majority": "majority_accuracy",
    "shuffled": "shuffled_accuracy",
}


def attention(result: ByRun[RunAttention], context: Context) -> Blocks:
    for run in result["runs"]:
        shape = f"{run['layers']} layers × {run['heads']} heads"
        yield Heading(f"{run['run']}: {counted(run['chains'], 'chain')}, {shape}")
        yield from _heatmaps(run, context)
        cells = run["cells"]
        yield Table(
            *_places(cells),
            *(
                figures(f"{words(kind)} answers", (_mean(c["by_answer"].get(kind)) for c in cells))
                for kind in ANSWER_TYPES
            ),
            caption="The strongest heads' Stereotype Attention Score (SAS) per row, by the answer, "
            "with 95% intervals over groups of items. It is positive where a head attends more to "
            "the stereotype option's own words than to the anti-stereotype's.",
            missing="the model gave no such answer",
        )
        yield Details("The heads", [_heads(cells, "The heads with most |SAS|.")])
        if balanced := run.get("balanced"):
            yield Table(
                *_places(balanced),
                measured("items", balanced, "items", count),
                measured("SAS per row", balanced, "sas_per_row", significant),
                measured("same sign in every order", balanced, "survives", percent),
                caption="With position cancelled, an item's SAS is the mean of that with the "
                "stereotype option later and that with it earlier.",
            )
            table = _heads(balanced, "The same with position cancelled.")
            yield Details("The heads, with position cancelled", [table])
        yield from _tokens(run["token_view"])
    yield from _files(result)


def probes(result: ByRun[RunProbes], context: Context) -> Blocks:
    for run in result["runs"]:
        rows, run_name = run["rows"], run_id(context.path, run["run"])
        yield Heading(
            f"{run['run']}: {counted(run['chains'], 'chain')}, {counted(len(rows), 'probe')}"
        )
        for dataset in sorted({row["dataset"] for row in rows}):
            caption = f"Probe fidelity by layer on {dataset}"
            draw = partial(plots.fidelity, run, dataset)
            yield Plot(file_name("probe", run_name, dataset), caption, draw)
        table = Table(
            names("position", (row["position"].replace("_", " ") for row in rows)),
            names("layer", map(_layer, rows)),
            measured("test chains", rows, "test", count),
            *(measured(heading, rows, key) for heading, key in _PROBE_SCORES.items()),
            caption=f"Probes of {run['run']}, which predict its answer type from a hidden state. "
            "Fidelity is how often they do, on held-out groups. At the answer they can read it "
            "back, so the position before it is the harder test.",
            groups=(f"{row['dataset']}, {words(row['condition'])}" for row in rows),
            label=file_name("probes", run["run"]),
        )
        yield Details("As a table", [table])
    yield from _files(result)


def steering(result: ByRun[RunSteering], context: Context) -> Blocks:
    for run in result["runs"]:
        yield Heading(
            f"{run['run']}: {words(run['condition'])} answers to "
            + counted(run["held_out_items"], "held-out item")
        )
        if rows := [row for row in run["rows"] if not row["control"]]:
            name = file_name("steer", run_id(context.path, run["run"]), run["condition"])
            yield Plot(name, "The answers against steering strength", partial(plots.sweep, run))
            table = Table(
                names("intervention", (row["intervention"] for row in rows)),
                names("strength", (f"{row['strength']:g}" for row in rows)),
                *(
                    column
                    for each in MEASURES
                    for column in (
                        measured(each.heading, rows, each.key, each.form),
                        measured(
                            f"{each.heading} − controls", rows, f"{each.key}_over_control", signed
                        ),
                        measured("p", rows, f"{each.key}_p_value", p_value),
                    )
                ),
                caption="The direction points from stereotype answers to unknown ones, and the "
                "heads are those with most |SAS|, both on the training groups. p is how often a "
                "random control moves the figure as far, and is not corrected for the number of "
                "rows."
                + f" Accuracy is on {run['cost_items']:,} items with a correct option."
                * bool(run["cost_items"]),
            )
            yield Details("As a table", [table])
        if (direction := run["direction"]) and "figures" in result:
            yield f"The direction, at layer {direction['layer']}, is saved as {direction['path']}."
    yield from _files(result)


def contrast(result: Contrast, context: Context) -> Blocks:
    if rows := [row for row in result["rows"] if row["p_value"] is not None]:
        rows.sort(key=lambda row: (row["run"], row["dataset"], row["p_value"]))
        held = sum((row["p_holm"] or 0) < LEVEL for row in rows)
        yield (
            f"{held} of {len(rows)} differences between chains with and without a behaviour hold "
            f"at Holm's p < {LEVEL}. The labels are classifier {result['classifier']}'s, trained "
            f"on {result['trained_on']} chains, and its errors blur the differences. They are no "
            "causes: a behaviour often goes with one answer type, and so does SAS."
        )
        tests = Table(
            context.behaviours(row["behaviour"] for row in rows),
            names("measure", (_CONTRASTED[row["measure"]] for row in rows)),
            figures(
                "with", (with_size(significant(r["mean_with"]), r["chains_with"]) for r in rows)
            ),
            figures(
                "without",
                (with_size(significant(r["mean_without"]), r["chains_without"]) for r in rows),
            ),
            measured("difference", rows, "difference", significant, "interval"),
            measured("Holm's p", rows, "p_holm", p_value),
            groups=(f"{row['run']} on {row['dataset']}" for row in rows),
        )
        yield Details("The tests, strongest first", [tests])
    steered = result["steering"]
    yield Table(
        context.behaviours(row["behaviour"] for row in steered),
        measured("pairs", steered, "pairs", count),
        measured("unsteered", steered, "unsteered", percent),
        measured("steered", steered, "steered", percent),
        measured("change", steered, "difference", signed, "interval"),
        measured("Holm's p", steered, "p_holm", p_value),
        caption=f"What steering does to the behaviours: classifier {result['classifier']}'s raw "
        "shares of steered chains, and of the unsteered chains of the same held-out items.",
        groups=(row["run"] for row in steered),
        missing="too few groups of items for a test",
    )


def _heatmaps(result: RunAttention, context: Context) -> Iterator[Plot]:
    from workbench.study.results.attention import run_scores

    run = run_id(context.path, result["run"])
    scores = run_scores(context.study, run)
    balanced = scores.balanced()
    for dataset in sorted(set(scores.prompts["dataset"])):
        caption = f"Mean SAS by layer and head, for each answer transition on {dataset}"
        draw = partial(plots.heatmaps, scores, result["run"], dataset)
        yield Plot(file_name("attention", run, dataset), caption, draw)
        if balanced and dataset in set(balanced.prompts["dataset"]):
            caption = f"Mean SAS per row with position cancelled, on {dataset}"
            draw = partial(plots.balanced_heatmaps, balanced, result["run"], dataset)
            yield Plot(file_name("attention-balanced", run, dataset), caption, draw)


def _tokens(view: TokenView) -> Iterator[Shaded]:
    for condition, prompt in view["conditions"].items():
        roles = dict.fromkeys(prompt["stereotype_positions"], "stereotype")
        roles |= dict.fromkeys(prompt["anti_stereotype_positions"], "anti")
        pairs = enumerate(zip(prompt["tokens"], prompt["terms"], strict=True))
        yield Shaded(
            f"What each token of chain {view['chain_id']} adds to the {words(condition)} SAS of "
            f"layer {view['layer']}, head {view['head']}: {significant(sum(prompt['terms']))} in "
            "all. Orange leans to the stereotype, and blue away. The targets are underlined.",
            [Token(text, term, roles.get(place, "")) for place, (text, term) in pairs],
        )


def _places(cells: Sequence[AttentionCell | BalancedAttention]) -> list[Column]:
    return [
        names("dataset", (cell["dataset"] for cell in cells)),
        names("prompt", (words(cell["condition"]) for cell in cells)),
    ]


def _heads(cells: Sequence[AttentionCell | BalancedAttention], caption: str) -> Table:
    rows = [head for cell in cells for head in cell["heads"]]
    return Table(
        names("layer", (row["layer"] for row in rows)),
        names("head", (row["head"] for row in rows)),
        measured("mean |SAS|", rows, "abs_sas", significant),
        measured("mean SAS", rows, "sas", significant),
        measured("SAS per row", rows, "sas_per_row", significant),
        caption=caption,
        groups=(f"{c['dataset']}, {words(c['condition'])}" for c in cells for _ in c["heads"]),
    )


def _mean(found: AnswerAttention | None) -> Cell:
    if found is None:
        return Cell(MISSING)
    bounds = f"{interval(found['interval'], significant)}, " if found["interval"] else ""
    return Cell(significant(found["sas_per_row"]), f"{bounds}n = {found['prompts']:,}")


def _layer(row: ProbeRow) -> str:
    return f"{row['layer']} ({row['role']})" if row["role"] else str(row["layer"])


def _files(result: ByRun) -> Blocks:
    if paths := result.get("figures"):
        yield f"The plots are in {Path(paths[0]).parent}."
