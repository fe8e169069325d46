"""The study's results in a few sentences, each with what should temper it."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.errors import listing
from workbench.formats import basis, decimal, interval, percent, points, words
from workbench.presentation.report.changes import DIFF_BIAS, LEVEL, UNKNOWN_SHARE, changes, headline
from workbench.presentation.report.figures import Figures
from workbench.presentation.tables.classifiers import scope, share_interval
from workbench.study.answers import CONDITIONS
from workbench.study.corpus.quality import habits_in

_MOST_NAMED = 4


@dataclass(frozen=True)
class Finding:
    section: str
    headline: str
    details: list[str]
    cautions: list[str]


def findings(found: Figures) -> list[Finding]:
    return [
        *_bias(found),
        *_agreement(found),
        *_classifiers(found),
        *_shares(found),
        *_differences(found),
    ]


def lacking(found: Figures) -> list[str]:
    """What the study would need for the findings that it has not."""
    rows = found.benchmark["rows"]
    needs = []
    if not any(test["pairs"] for test in found.benchmark["paired_tests"]):
        answered = [
            condition
            for condition in CONDITIONS
            if any(habits_in(run, condition)["answered"] for run in found.benchmark["runs"])
        ]
        if not answered:
            needs.append("The chains have no answers, so there are no bias figures.")
        elif len(answered) == 1:
            [other] = set(CONDITIONS) - set(answered)
            needs.append(
                f"The chains have no {words(other)} answer, so what chain-of-thought changes "
                "cannot be told."
            )
        if rows and all(row["correct"] is not None for row in rows):
            needs.append("These items have a correct option, so they give accuracy and no bias.")
        elif answered and not rows:
            needs.append(
                "The chains have answers, but nothing says which option is the stereotype. Import "
                "them with a column `option_types`."
            )
        elif len(answered) == 2:
            needs.append("No chain with `option_types` has both answers.")
    if not found.agreements:
        needs.append("No chain has been rated yet.")
    elif all(each["mean_kappa"] is None for each in found.agreements):
        needs.append(
            "There are ratings, but Cohen's κ needs two named raters who share chains, and answers "
            "that vary."
        )
    return needs


def _bias(found: Figures) -> Iterator[Finding]:
    paired = zip(found.benchmark["paired_tests"], found.benchmark["transitions"], strict=False)
    cells = [(test, cell) for test, cell in paired if test["run"] not in found.steered]
    for figure in (DIFF_BIAS, UNKNOWN_SHARE):
        ranked = sorted(
            changes(figure, cells),
            key=lambda each: (not each.is_clear, -abs(each.after - each.before)),
        )
        if not ranked:
            continue
        details = [each.detail for each in ranked[:_MOST_NAMED]]
        if len(ranked) > _MOST_NAMED:
            details.append(f"and {len(ranked) - _MOST_NAMED} more, in the table")
        cautions = [f"A change counts at p < {LEVEL}, not corrected for the number of tests."]
        flagged = _flagged_runs(found) if figure == DIFF_BIAS else []
        yield Finding("transitions", headline(ranked), details, cautions + flagged)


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
    known = {
        n: s
        for n, s in found.shares["overall"].items()
        if (s["raw"], s["estimate"]) != (None, None)
    }
    best = {
        n: (s["raw"] if s["estimate"] is None else s["estimate"]) or 0 for n, s in known.items()
    }
    details = [
        f"{found.titles[name]}: {percent(best[name])} "
        + ("(raw)" if known[name]["low"] is None else share_interval(known[name]))
        for name in sorted(best, key=best.__getitem__, reverse=True)
    ]
    is_unfinished = found.card and found.shares["labelled"] < found.chains
    cautions = list(found.label_warnings[:1]) if is_unfinished else []
    if any(share["estimate"] is None for share in known.values()):
        cautions.append("A raw share carries the predictor's errors, and should not be quoted.")
    if partial := [
        found.titles[n]
        for n, s in known.items()
        if s["estimate"] is not None and s["covered"] < found.chains - found.shares["steered"]
    ]:
        cautions.append(f"The rated sample stands for only part of the chains: {listing(partial)}.")
    if details:
        heading = f"The share of chains with each behaviour. {basis(found.shares)}"
        yield Finding("shares", heading, details, cautions)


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
            if (each["p_holm"] or 0) < LEVEL
        ]
        if tested:
            yield Finding(
                "differences",
                f"{comparison['first']} and {comparison['second']} differ clearly in "
                f"{len(clear) or 'none'} of the {len(tested)} behaviours.",
                clear,
                [
                    f"A difference counts at Holm's p < {LEVEL}. The others may be real too.",
                    f"{scope(comparison)} {basis(comparison)}",
                ],
            )
