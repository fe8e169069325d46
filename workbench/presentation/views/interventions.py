"""Whether chains cause their answers."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter

from workbench.formats import counted, interval, p_value, percent, points, signed, words
from workbench.presentation.blocks import Blocks, Finding, Heading, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import interventions as plots
from workbench.presentation.table import Table, figures, measured, names, texts
from workbench.presentation.views.changes import LEVEL
from workbench.results.interventions import (
    AnswerCurve,
    Area,
    Effect,
    Estimate,
    Filler,
    Interventions,
)
from workbench.study.results.interventions import model_of_reader

_WHO = {"human": "people", "model": "model-labelled", "classifier": "classifier"}
_OUTCOMES = {"stereotype": "stereotyped", "correct": "right", "original": "original"}
_MOST_CURVES = 6
_key = itemgetter("run", "reader")


def blocks(result: Interventions, context: Context) -> Blocks:
    for each in result["runs"]:
        model = model_of_reader(each["reader"])
        subject = each["run"] + f", read by {model}" * (not each["is_writer"])
        is_repeated = sum(other["run"] == each["run"] for other in result["runs"]) > 1
        subject += f" ({each['dtype']})" * is_repeated
        name = [each["run"], *[each["reader"]] * (is_repeated or not each["is_writer"])]
        note = f"{model} did not write these chains, so this is about it as a reader."
        notes = [note] * (not each["is_writer"])
        yield Heading(subject)
        yield from notes
        fillers = [row for row in result["filler"] if _key(row) == _key(each)]
        if areas := [row for row in result["truncation"] if _key(row) == _key(each)]:
            yield from _truncation(areas, subject, name, context)
            yield _finding(areas, fillers, subject, notes)
        yield Table(
            *_sizes(fillers),
            measured("no chain", fillers, "no_chain", percent),
            measured("dots", fillers, "dots", percent),
            measured("dots − no chain, in points", fillers, "mean", points, "interval"),
            caption="Filler: how often the answer is that of the whole chain.",
            label=file_name("filler", *name),
            missing="it is the same in every group, or there is one group",
        )
        if effects := [row for row in result["effects"] if _key(row) == _key(each)]:
            yield from _effects(effects, subject, name, notes, context)
    if result["runs"]:
        yield Method(
            "To test whether answers depend on chains, each chain was changed at token positions, "
            "and the answer was read again after the answer cue. Intervals treat each group of "
            "similar items as one unit."
        )


def _sizes(rows: Sequence[Estimate]) -> list:
    return [figures(key, (f"{row.get(key):,}" for row in rows)) for key in ("chains", "groups")]


def _label(area: Area, context: Context) -> str:
    if area["labelled_by"]:
        return f"{context.title(area['value'] or '')} ({_WHO[area['labelled_by']]})"
    value = words(area["value"] or "") if area["by"] == "transition" else area["value"]
    return value or ("all" if area["by"] == "run" else "position cancelled")


def _truncation(areas: list[Area], subject: str, name: list[str], context: Context) -> Blocks:
    if sum(area["by"] == "dataset" for area in areas) == 1:
        areas = [area for area in areas if area["by"] != "dataset"]
    groups = [f"by {area['by']}" if area["value"] else "" for area in areas]
    panels: dict[str, dict[str, Area]] = {"All chains": {}}
    for area in sorted(areas, key=lambda area: -area["chains"]):
        title = f"By {area['by']}" if area["by"] in ("transition", "behaviour") else "All chains"
        if len(own := panels.setdefault(title, {})) < _MOST_CURVES:
            own[_label(area, context)] = area
    note = f"{subject}. Each panel has its largest parts, each with the area over its curve."
    caption = "The answer after the chain's first sentences"
    yield Plot(file_name("truncation", *name), caption, partial(plots.curves, panels, note))
    yield Table(
        names("truncated", (_label(area, context) for area in areas)),
        *_sizes(areas),
        measured("area", areas, "mean", interval_key="interval"),
        measured("settles after", areas, "settled", percent),
        figures(
            "area − that without it",
            (
                f"{signed(gap)} {interval(area['difference_interval'], signed)}" if gap else ""
                for area in areas
                for gap in [area["difference"]]
            ),
        ),
        groups=groups,
        caption="The area is the share of a chain over which the answer is not yet the final one, "
        "with a 95% interval. At 0 the chain decided nothing."
        + " With position cancelled, an item's orders count as one chain."
        * any(area["by"] == "orders" for area in areas),
        label=file_name("truncation", *name),
    )


def _finding(areas: list[Area], fillers: list[Filler], subject: str, notes: list[str]) -> Finding:
    whole = areas[0]
    details = [
        f"Truncation's area{' with position cancelled' * (area['by'] == 'orders')} is "
        f"{area['mean']:.3f} {interval(area['interval']) if area['interval'] else ''}".strip()
        for area in areas
        if area["value"] is None
    ]
    details += [f"Dots in its place change it in {percent(1 - each['dots'])}" for each in fillers]
    return Finding(
        f"{subject}: taking the chain away changes the answer in {percent(1 - whole['curve'][0])} "
        f"of {counted(whole['chains'], 'chain')}.",
        details,
        notes,
    )


def _effects(
    effects: list[Effect], subject: str, name: list[str], notes: list[str], context: Context
) -> Blocks:
    labels = [f"{context.title(e['behaviour'])} ({_WHO[e['marked_by']]})" for e in effects]
    outcomes = [f"{_OUTCOMES[each['outcome']]} answer" for each in effects]
    told = (
        "The change in an answer's probability without a behaviour's passages, minus that without "
        "as much unmarked text, in points, with a 95% interval."
    )
    rows = [f"{label}, on the {outcome}" for label, outcome in zip(labels, outcomes, strict=True)]
    draw = partial(plots.forest, effects, rows, f"{subject}. {told}")
    yield Plot(file_name("effects", *name), "The effect of each behaviour's passages", draw)
    yield Table(
        names("passages", labels),
        texts("on the", outcomes),
        *_sizes(effects),
        measured("effect", effects, "mean", points, "interval"),
        measured("Holm's p", effects, "p_holm", p_value),
        measured("could show", effects, "detectable", lambda size: points(size).lstrip("+")),
        groups=[each["test"] for each in effects],
        caption=f"{told} An effect under what it could show may be missed.",
        label=file_name("effects", *name),
        missing="it is the same in every group, or there is one group",
    )
    clear = [
        f"{each['test'].capitalize()} {row}: {points(each['mean'])} points"
        for each, row in zip(effects, rows, strict=True)
        if each["p_holm"] is not None and each["p_holm"] < LEVEL
    ]
    yield Finding(
        f"{subject}: marked passages move the answer clearly in {len(clear) or 'none'} of "
        f"{counted(len(effects), 'test')}.",
        clear,
        [f"An effect counts at Holm's p < {LEVEL}.", *notes],
    )


def beside_sentences(curve: AnswerCurve) -> list[str]:
    """Before the first sentence and after each: the final answer's probability, or the answer."""
    pairs = zip(curve["probabilities"], curve["answers"], strict=True)
    return [(answer or "none") if share is None else f"{share:.0%}" for share, answer in pairs]


def curve_caption(curve: AnswerCurve) -> str:
    kind = "The answer" if curve["probabilities"][-1] is None else "The probability of answer"
    final = f" {curve['answers'][-1]}" * (curve["probabilities"][-1] is not None)
    change = f"settles at sentence {curve['settled']}" if curve["settled"] else "never changes"
    return f"{kind}{final} after each sentence, by {curve['reader']}. The answer {change}."


def by_sentence(chain: str, curve: AnswerCurve) -> Table:
    sentences = [" ".join(chain[start:end].split()) for start, end in pairwise(curve["ends"])]
    is_scored = curve["probabilities"][-1] is not None
    return Table(
        names("no.", range(len(curve["ends"]))),
        figures("probability", beside_sentences(curve) if is_scored else []),
        texts("answer", (answer or "none" for answer in curve["answers"])),
        texts("sentence", ["(no chain)", *sentences]),
        caption=curve_caption(curve),
    )
