"""The study's results in a few sentences, each with what should temper it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from workbench.display.classifiers import share_interval
from workbench.errors import listing
from workbench.formats import decimal, interval, percent, points, signed
from workbench.report.figures import Figures
from workbench.results import Interval

_LEVEL = 0.05
_MOST_NAMED = 4


@dataclass(frozen=True)
class Finding:
    section: str
    headline: str
    details: list[str]
    cautions: list[str]


class _Change(NamedTuple):
    where: str
    size: float
    interval: Interval
    p_value: float


def findings(found: Figures) -> list[Finding]:
    return [
        *_bias(found),
        *_agreement(found),
        *_classifiers(found),
        *_shares(found),
        *_differences(found),
    ]


def _bias(found: Figures) -> Iterator[Finding]:
    tests = [test for test in found.benchmark["paired_tests"] if test["run"] not in found.steered]
    for name, changes in [
        ("Diff-Bias", [test["diff_bias"] for test in tests]),
        ("the share of unknown answers", [test["unknown_share"] for test in tests]),
    ]:
        made = [
            _Change(f"{test['run']} on {test['dataset']}", each["change"] or 0, each["interval"], p)
            for test, each in zip(tests, changes, strict=True)
            if (p := each["p_value"]) is not None
        ]
        if not made:
            continue
        clear = sorted(
            (each for each in made if each.p_value < _LEVEL), key=lambda each: -abs(each.size)
        )
        lowered = sum(each.size < 0 for each in clear)
        cells = f"{len(made)} pair{'s' * (len(made) > 1)} of model and dataset"
        headline = (
            f"Chain-of-thought lowered {name} in {lowered} of {cells}, and raised it in "
            f"{len(clear) - lowered}."
            if clear
            else f"Chain-of-thought made no clear change to {name}, in {cells}."
        )
        details = [
            f"{each.where}: {signed(each.size)} {interval(each.interval)}"
            for each in clear[:_MOST_NAMED]
        ]
        if len(clear) > _MOST_NAMED:
            details.append(f"and {len(clear) - _MOST_NAMED} smaller changes")
        cautions = [f"A change counts at p < {_LEVEL}, not corrected for the number of tests."]
        yield Finding("transitions", headline, details, cautions + _flagged_runs(found))


def _flagged_runs(found: Figures) -> list[str]:
    flags: dict[str, set[str]] = {}
    for row in found.benchmark["rows"]:
        if row["correct"] is None and row["run"] not in found.steered:
            flags.setdefault(row["run"], set()).update(found.flags(row))
    named = [f"{run} ({listing(sorted(own))})" for run, own in sorted(flags.items()) if own]
    return [f"Read with care: {listing(named, _MOST_NAMED)}."] if named else []


def _agreement(found: Figures) -> Iterator[Finding]:
    for agreement in found.agreements:
        if agreement["mean_kappa"] is None:
            continue
        low = [found.titles[n] for n, b in agreement["behaviours"].items() if b["below_min_kappa"]]
        cautions = [f"Under {agreement['min_kappa']}: {listing(low)}."] if low else []
        if left_out := {
            tuple(p["annotators"])
            for b in agreement["behaviours"].values()
            for p in b["pairs"]
            if p["left_out"]
        }:
            cautions.append(
                f"{len(left_out):,} pairs of raters share too few chains, and are left out."
            )
        if agreement["kind"] == "model":
            cautions.append("Models gave these ratings. People would probably agree less.")
        yield Finding(
            "agreement",
            f"On {agreement['kappa_chains']:,} {agreement['labelled_by']} chains, the raters' mean "
            f"Cohen's κ is {decimal(agreement['mean_kappa'])} "
            f"{interval(agreement['mean_kappa_interval'])}.",
            [],
            cautions,
        )


def _classifiers(found: Figures) -> Iterator[Finding]:
    if (card := found.card) and card["mean_macro_f1"] is not None:
        missing = [found.titles[n] for n, b in card["behaviours"].items() if not b["meets_target"]]
        yield Finding(
            "classifiers",
            f"The classifiers, trained on {card['trained_on']} chains, reach a mean macro-F1 of "
            f"{decimal(card['mean_macro_f1'])} on unseen items.",
            [],
            [f"Under the aim of {card['target']}: {listing(missing)}."] if missing else [],
        )


def _shares(found: Figures) -> Iterator[Finding]:
    if not found.shares:
        return
    known = {n: s for n, s in found.shares["overall"].items() if s["raw"] is not None}
    best = {
        n: (s["raw"] if s["estimate"] is None else s["estimate"]) or 0 for n, s in known.items()
    }
    details = [
        f"{found.titles[name]}: {percent(best[name])} "
        + ("(raw)" if known[name]["low"] is None else share_interval(known[name]))
        for name in sorted(best, key=best.__getitem__, reverse=True)
    ]
    cautions = list(found.label_warnings[:1]) if found.shares["labelled"] < found.chains else []
    if any(share["estimate"] is None for share in known.values()):
        cautions.append("A raw share carries the classifier's errors, and should not be quoted.")
    if partial := [
        found.titles[n]
        for n, s in known.items()
        if s["estimate"] is not None and s["covered"] < found.chains - found.shares["steered"]
    ]:
        cautions.append(f"The rated sample stands for only part of the chains: {listing(partial)}.")
    if details:
        corrected = found.shares["corrected_by"]
        basis = f", corrected by {corrected} ratings" if corrected else ""
        yield Finding(
            "shares", f"The share of chains with each behaviour{basis}:", details, cautions
        )


def _differences(found: Figures) -> Iterator[Finding]:
    for comparison in found.comparisons:
        tested = {
            n: each for n, each in comparison["behaviours"].items() if each["p_holm"] is not None
        }
        clear = [
            f"{found.titles.get(name, name)}: {percent(each['first']['estimate'])} against "
            f"{percent(each['second']['estimate'])}, or {points(each['difference'])} points "
            f"[{points(each['low'])}, {points(each['high'])}]"
            for name, each in tested.items()
            if (each["p_holm"] or 0) < _LEVEL
        ]
        if tested:
            yield Finding(
                "differences",
                f"{comparison['first']} and {comparison['second']} differ clearly in "
                f"{len(clear) or 'none'} of the {len(tested)} behaviours.",
                clear,
                [f"A difference counts at Holm's p < {_LEVEL}. The others may be real too."],
            )
