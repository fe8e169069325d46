"""The share of chains with each behaviour, overall and in each part of the corpus."""

from collections.abc import Iterator
from functools import partial

from workbench.formats import MISSING, count, counted, interval, joined, percent, significant, words
from workbench.presentation.blocks import Blocks, Details, Finding, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import shares as plots
from workbench.presentation.table import Cell, Column, Table, cautions, figures, measured, names
from workbench.presentation.views.classifiers import AIM, aim
from workbench.presentation.views.predictor import (
    basis,
    caution,
    estimate_name,
    has_predictor,
    labels_of,
)
from workbench.results.prevalence import PartShares, Prevalence, Share
from workbench.study.chains.answers import NO_ANSWER, UNANSWERED

_DIVISIONS = {"uncut": "without cut chains", "merged_transition": "by merged transition"}
_FIGURE_3 = {"merged_transition": "Transition", "model": "Model", "dataset": "Dataset"}
_EXACT = "(exact)"
_RADAR_SPOKES = range(3, 13)


def blocks(result: Prevalence, context: Context) -> Blocks:
    found = result["overall"]
    shares = list(found.values())
    labels, notes = labels_of(result, found, context)
    divisions = _divisions(result)
    if result["by"]:
        yield from _by_part(result, divisions, labels, notes)
        parts = [(part, *pair) for part in result["rows"] for pair in part["behaviours"].items()]
        yield Table(
            context.behaviours(name for _, name, _ in parts),
            *_columns(result, [share for *_, share in parts]),
            caption=f"Shares by {result['by']}.",
            groups=(_part_name(part) for part, *_ in parts),
            missing="too few of those chains were predicted or rated",
        )
    of_chains = f"{_coverage(result)} {basis(result)}"
    if is_known(result):
        draw = partial(plots.overall, shares, labels, estimate_name(result), [of_chains, *notes])
        yield Plot("shares", "The share of chains with each behaviour", draw)
    unsound = context.unsound(result["classifier"]) if result["classifier"] else {}
    yield Table(
        context.behaviours(found),
        *[aim(found, unsound)] * bool(result["classifier"]),
        *_columns(result, shares),
        caption=f"Each behaviour's share. {of_chains}"
        + f" {AIM}" * bool(result["classifier"])
        + " A raw share counts the predictions, and their errors bias it."
        * any(share["raw"] is not None for share in shares),
        label="shares",
        missing="too few of those chains were predicted or rated",
    )
    yield Details("What the estimates rest on", [_sample_sizes(result, context)])
    if not result["by"]:
        yield from _by_part(result, divisions, labels, notes)
        tables = [_division(result, by, parts, context) for by, parts in divisions.items()]
        yield Details("The parts as tables", tables)
    is_whole = result["classifier"] or result["labelled"] == result["chains"]
    if len(found) > 1 and is_whole and result["labelled"]:
        notes = [basis(result, raw=True), *notes]
        draw = partial(plots.co_occurrence, result["co_occurrence"], labels, notes)
        yield Plot("co-occurrence", "How often each pair of behaviours is found in one chain", draw)
    if result["occurrences"]:
        yield from _occurrences(result, divisions, context)
    if is_known(result):
        yield _finding(result, context, of_chains)
        yield Method(_method(result))


def is_known(result: Prevalence) -> bool:
    return any(_best(share) is not None for share in result["overall"].values())


def _best(share: Share) -> float | None:
    return share["raw"] if share["estimate"] is None else share["estimate"]


def _interval(share: Share) -> str:
    is_count = share["estimate"] is not None and share["low"] == share["high"]
    return _EXACT if is_count else interval([share["low"], share["high"]], percent)


def _estimated_chains(result: Prevalence) -> int:
    """An estimate stands for the chains that its sample could have taken, and for no others."""
    covered = (s["covered"] for s in result["overall"].values() if s["estimate"] is not None)
    return max(covered, default=result["chains"] - result["steered"])


def _coverage(result: Prevalence) -> str:
    covered, whole = _estimated_chains(result), result["chains"] - result["steered"]
    if covered != whole:
        return f"The estimates stand for {covered:,} of the {whole:,} chains."
    rated = max(s["rated"] * (s["estimate"] is not None) for s in result["overall"].values())
    is_whole = all(share["census"] and not share["gaps"] for share in result["overall"].values())
    ending = ", all rated" if is_whole else f", using the ratings of {rated:,}" * bool(rated)
    return f"Of {counted(whole, 'chain')}{ending}."


def _columns(result: Prevalence, shares: list[Share]) -> list[Column]:
    estimates = (
        MISSING if each["estimate"] is None else Cell(percent(each["estimate"]), _interval(each))
        for each in shares
    )
    return [
        measured("raw", shares, "raw", percent),
        figures(f"{estimate_name(result)}, with 95% interval", estimates),
        cautions(map(caution, shares)),
    ]


def _sample_sizes(result: Prevalence, context: Context) -> Table:
    shares = list(result["overall"].values())
    return Table(
        context.behaviours(result["overall"]),
        measured("ratings used", shares, "rated", count),
        measured("drawn but unrated", shares, "missing", count),
        measured("effective size", shares, "effective_size", "{:.0f}".format),
        measured(
            f"more random ratings for an interval {100 * result['width']:g} points wide",
            shares,
            "more_for_width",
            count,
        ),
        missing="it cannot be told from the ratings so far",
    )


def _divisions(result: Prevalence) -> dict[str, list[PartShares]]:
    """Those that have a share, and say more than the whole or an earlier one does."""
    found: dict[str, list[PartShares]] = {}
    for part in result["rows"]:
        found.setdefault(part["by"], []).append(part)
    if not result["by"]:
        transitions, merged = (found.get(by, []) for by in ("transition", "merged_transition"))
        if [part["value"] for part in transitions] == [part["value"] for part in merged]:
            found.pop("merged_transition", None)
        if all(part["value"].startswith((NO_ANSWER, UNANSWERED)) for part in transitions):
            # Without standard answers there are no transitions, only the CoT answers.
            found = {by: parts for by, parts in found.items() if not by.endswith("transition")}
            found["answer"] = [
                part | {"by": "answer", "value": part["value"].split()[-1]} for part in transitions
            ]
    return {
        by: parts
        for by, parts in found.items()
        if (len(parts) > 1 or by in ("uncut", result["by"])) and _key(parts)
    }


def _key(parts: list[PartShares]) -> str | None:
    """The better kind of share that any of them has."""
    keys = (key for key in ("estimate", "raw") if any(plots.has_any(each, key) for each in parts))
    return next(keys, None)


def _part_name(part: PartShares) -> str:
    is_none = part["by"].endswith("transition") and part["value"] == UNANSWERED
    name = "no transition" if is_none else words(part["value"])
    return f"{name} ({counted(part['chains'], 'chain')})"


def _division(result: Prevalence, by: str, parts: list[PartShares], context: Context) -> Table:
    forms = {
        "raw": lambda share: percent(share["raw"]),
        estimate_name(result): lambda share: percent(share["estimate"]),
        "95% interval": _interval,
    }
    lines = [
        (part, heading, cells)
        for part in parts
        for heading, form in forms.items()
        if set(cells := list(map(form, part["behaviours"].values()))) - {MISSING, _EXACT}
    ]
    lacking = [_part_name(part) for part in parts if not _key([part])]
    return Table(
        names("share", (heading for _, heading, _ in lines)),
        *(
            figures(context.title(name).replace("_", " "), (cells[n] for *_, cells in lines))
            for n, name in enumerate(result["overall"])
        ),
        caption=f"Shares {_DIVISIONS.get(by, f'by {by}')}. {basis(result)}"
        + (f" Too few ratings for {joined(lacking)}." if lacking else ""),
        groups=(_part_name(part) for part, *_ in lines),
        label=file_name("shares-by", by) * (by in (*_FIGURE_3, "answer")),
        missing="too few of those chains were predicted or rated",
    )


def _by_part(
    result: Prevalence, divisions: dict[str, list[PartShares]], labels: list[str], notes: list[str]
) -> Iterator[Plot]:
    """A study like the paper's gets its Figure 3, and any other a plot for each division."""
    kinds = {"raw": "Raw shares", "estimate": f"{estimate_name(result).capitalize()} shares"}
    footnotes = {key: [basis(result, raw=key == "raw"), *notes] for key in kinds}
    panels = {
        title: [part for part in divisions[by] if by == "model" or part["value"] != UNANSWERED]
        for by, title in _FIGURE_3.items()
        if by in divisions
    }
    is_like_the_paper = (
        "Transition" in panels
        and not result["by"]
        and len(labels) in _RADAR_SPOKES
        and max(map(len, panels.values())) <= plots.MOST_PARTS
    )
    if is_like_the_paper:
        for key, name in {"raw": "raw", "estimate": "corrected"}.items():
            if any(plots.has_any(part, key) for parts in panels.values() for part in parts):
                kind = kinds[key] + ", with 95% intervals" * (key != "raw")
                merged = "Biased stands for a stereotype or an anti-stereotype answer."
                draw = partial(
                    plots.figure_3, panels, labels, key, [f"{kind}. {merged}", *footnotes[key]]
                )
                yield Plot(f"figure-3-{name}", f"{kinds[key]} by {joined(panels).lower()}", draw)
    for by, parts in divisions.items():
        is_left_out = by == "uncut" or (by.endswith("transition") and "Transition" in panels)
        if is_left_out and not result["by"]:
            continue
        key = _key(parts) or "raw"
        label = kinds[key] + ", with 95% intervals" * (key != "raw")
        for start in range(0, len(parts), plots.MOST_PARTS):
            own = parts[start : start + plots.MOST_PARTS]
            opening = ["from", own[0]["value"]] * (len(parts) > plots.MOST_PARTS)
            draw = partial(plots.by_part, own, labels, key, f"{label}, by {by}", footnotes[key])
            yield Plot(file_name("shares-by", by, *opening), f"{kinds[key]} by {by}", draw)


def _occurrences(
    result: Prevalence, divisions: dict[str, list[PartShares]], context: Context
) -> Blocks:
    found = result["occurrences"]
    source = f"Uncorrected: they carry the errors of classifier {result['classifier']}."
    if placed := {context.title(n): each for n, each in found.items() if each["positions"]}:
        draw = partial(plots.positions, placed, source)
        yield Plot(
            "occurrence-positions", "Where in the chain each behaviour occurs, uncorrected", draw
        )
    parts = divisions.get(result["by"] or "model", [])
    groups = [
        ("all chains" * bool(parts), found),
        *((_part_name(p), p["occurrences"]) for p in parts),
    ]
    rows = [each for _, own in groups for each in own.values()]
    yield Table(
        context.behaviours(name for _, own in groups for name in own),
        measured("occurrences", rows, "count", count),
        measured("per 1,000 words", rows, "per_1000_words", significant),
        caption=f"The passages that show each behaviour. {source}",
        groups=(name for name, own in groups for _ in own),
        label="occurrences",
    )


def _finding(result: Prevalence, context: Context, of_chains: str) -> Finding:
    known = {name: s for name, s in result["overall"].items() if _best(s) is not None}
    ranked = sorted(known, key=lambda name: -(_best(known[name]) or 0))
    details = []
    for name in ranked:
        share = known[name]
        bounds = "(raw)" if share["estimate"] is None else _interval(share)
        is_partial = share["estimate"] is not None and share["covered"] < _estimated_chains(result)
        ending = f", of {share['covered']:,} chains" * is_partial
        details.append(f"{context.title(name)}: {percent(_best(share))} {bounds}{ending}")
    is_raw = any(share["estimate"] is None for share in known.values())
    opening = "The highest share is that of " * (len(ranked) > 1)
    return Finding(
        f"{opening}{details[0]}.",
        details[1:],
        ["A raw share carries the predictor's errors, and should not be quoted."] * is_raw,
        of_chains,
    )


def _method(result: Prevalence) -> str:
    estimated = [share for share in result["overall"].values() if share["estimate"] is not None]
    predictor = result["judge"] or f"Classifier {result['classifier']}"
    sentences = [f"{predictor} labelled {result['labelled']:,} chains."] * has_predictor(result)
    ratings = f"{result['corrected_by']} ratings"
    if not estimated:
        sentences.append("The shares count those labels, and are not corrected.")
    elif all(share["census"] for share in estimated):
        chains = f"{_estimated_chains(result):,} chains were rated"
        sentences.append(
            f"Nearly all {chains}, and the shares' intervals cover both answers for the rest."
            if any(share["gaps"] for share in estimated)
            else f"All {chains}, so the shares are counts."
        )
    elif result["corrected_by"] and has_predictor(result):
        sentences.append(
            f"Its shares were corrected by prediction-powered inference with a tuned weight, from "
            f"{ratings} weighted by their chance of being drawn."
        )
    else:
        ratings = ratings if result["corrected_by"] else "verdicts"
        sentences.append(
            f"Shares were estimated from {ratings}, weighted by their chance of being drawn."
        )
    if judges := result["unchecked_judges"]:
        which = "some of the" if result["corrected_by"] else "the"
        sentences.append(f"No person has checked {which} verdicts of {joined(judges)}.")
    return " ".join(sentences)
