"""How well the raters agree, and a judge with them."""

from collections.abc import Mapping
from functools import partial

from workbench.errors import listing
from workbench.formats import MISSING, count, counted, decimal, interval, percent
from workbench.presentation.blocks import Blocks, Details, Finding, Heading, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import quality as plots
from workbench.presentation.table import Table, cautions, figures, measured, names, texts, with_size
from workbench.results.agreement import Agreement, JudgeScores

_MOST_PAIRS = 66
_MOST_DISAGREEMENTS = 3
_NO_KAPPA = "no two raters share a chain, or their answers never vary"


def blocks(result: Agreement, context: Context) -> Blocks:
    yield from among_raters(result, context)
    yield from judges(result, context)
    for other in set(result["kinds"]) - {result["kind"]}:
        yield f"The study's {other} ratings are never pooled with these: see --kind {other}."


def among_raters(result: Agreement, context: Context) -> Blocks:
    rows = list(result["behaviours"].values())
    is_shared = any(row["krippendorff_n"] for row in rows)
    if result["mean_kappa"] is not None:
        yield from _kappa(result, context)
    if is_shared:
        yield Table(
            context.behaviours(result["behaviours"]),
            figures(
                "Fleiss' κ", (with_size(decimal(r["fleiss_kappa"]), r["fleiss_n"]) for r in rows)
            ),
            figures(
                "Krippendorff's α",
                (with_size(decimal(r["krippendorff_alpha"]), r["krippendorff_n"]) for r in rows),
            ),
            *[measured("raw agreement", rows, "agreement", percent)]
            * (result["mean_kappa"] is None),
            measured("on yes", rows, "positive_agreement", percent, missing="nobody said yes"),
            measured("on no", rows, "negative_agreement", percent, missing="nobody said no"),
            caption="Other measures. Given one rater's yes or no, the last two say how often "
            "another gives it too.",
            missing=_NO_KAPPA,
        )
        yield from _details(result, context)
    yield _rounds(result, context)


def judges(result: Agreement, context: Context) -> Blocks:
    for name, scores in result["judges"].items():
        rows = list(scores.values())
        yield Heading(f"{name}, against the people's label")
        yield Table(
            context.behaviours(scores),
            measured("κ", rows, "kappa"),
            measured("precision", rows, "precision", missing="the judge said no yes"),
            measured("recall", rows, "recall", missing="people said no yes"),
            measured("chains", rows, "n", count),
            figures(
                "a person's κ with the others",
                (with_size(decimal(row["people_kappa"]), row["peer_n"]) for row in rows),
            ),
            measured("the judge's κ with them", rows, "peer_kappa"),
            figures(
                "κ on later ratings",
                (with_size(decimal(row["later_kappa"]), row["later_n"]) for row in rows),
                "no ratings were made after the prompt was fixed, or they never vary",
            ),
            caption=f"The verdicts of {name} against the people's label, with 95% intervals."
            + " Later ratings were made after its prompt was fixed, so it was not tuned on them."
            * any(row["later_kappa"] is not None for row in rows),
            label=file_name("judge", name),
            missing=_NO_KAPPA,
        )
        yield Details("Where they disagree", [_disagreements(scores, context)])


def _kappa(result: Agreement, context: Context) -> Blocks:
    found = result["behaviours"]
    rows = list(found.values())
    pairs = [pair for row in rows for pair in row["pairs"]]
    counting = [pair for pair in pairs if pair["kappa"] is not None and not pair["left_out"]]
    raters = len({name for pair in counting for name in pair["annotators"]})
    basis = f"{raters} raters, over {result['kappa_chains']:,} {result['labelled_by']} chains"
    left_out = {tuple(pair["annotators"]) for pair in pairs if pair["left_out"]}
    rule = f"Left out for sharing too few chains: {counted(len(left_out), 'pair')} of raters."
    low = [context.title(name) for name, row in found.items() if row["below_min_kappa"]]
    yield Plot(
        f"kappa-{result['kind']}",
        f"Cohen's κ for each behaviour and pair of {result['kind']} raters",
        partial(plots.kappa, rows, list(map(context.title, found)), f"Of {basis}."),
    )
    yield Table(
        context.behaviours(found),
        measured("Cohen's κ", rows, "kappa"),
        texts("band", (row["band"] for row in rows)),
        measured("raw agreement", rows, "agreement", percent),
        measured("chains", rows, "n", count),
        cautions(f"under {result['min_kappa']}" * row["below_min_kappa"] for row in rows),
        caption=f"Mean pairwise Cohen's κ of {basis}, with 95% intervals and Landis and Koch's "
        "bands." + f" {rule}" * bool(left_out),
        label=f"agreement-{result['kind']}",
        missing=_NO_KAPPA,
    )
    bounds = f" {interval(each)}" if (each := result["mean_kappa_interval"]) else ""
    finding = Finding(
        f"Mean Cohen's κ is {decimal(result['mean_kappa'])}{bounds} ({result['band']}), "
        f"among {basis}.",
        cautions=[f"Under {result['min_kappa']}: {listing(low)}."] * bool(low)
        + [rule] * bool(left_out)
        + ["Models gave these ratings, so κ does not say how well people would agree."]
        * (result["kind"] == "model"),
    )
    yield context.unless_synthetic(finding, result["kind"])
    yield Method(f"Agreement is the mean pairwise Cohen's κ of {basis}.")


def _details(result: Agreement, context: Context) -> Blocks:
    found = result["behaviours"]
    pairs = [pair for each in found.values() for pair in each["pairs"]]
    by_pair = Table(
        context.behaviours(name for name, each in found.items() for _ in each["pairs"]),
        names("pair", (" & ".join(pair["annotators"]) for pair in pairs)),
        measured("κ", pairs, "kappa"),
        texts("band", (pair["band"] for pair in pairs)),
        measured("raw agreement", pairs, "agreement", percent),
        measured("chains", pairs, "n", count),
        cautions("left out" * pair["left_out"] for pair in pairs),
        missing="their answers never vary",
    )
    are_few = all(len(each["pairs"]) <= _MOST_PAIRS for each in found.values())
    yield Details("Each pair", [by_pair if are_few else "There are too many pairs: see --json."])
    raters = [each for each in result["against_the_rest"] if each["behaviours"]]
    against = Table(
        names("rater", (rater["annotator"] for rater in raters)),
        measured("mean", raters, "mean_kappa"),
        *(
            figures(
                context.title(name),
                (
                    with_size(decimal(own["kappa"]), own["n"]) if own else MISSING
                    for own in (rater["behaviours"].get(name) for rater in raters)
                ),
            )
            for name in found
        ),
        caption="Each rater's κ against the majority of the rest.",
        missing="no chain is shared, or the answers never vary",
    )
    yield Details("Each rater", [against])
    chains = result["most_disputed"]
    votes = (
        ", ".join(
            f"{context.title(name)} {len(own['yes'])}:{len(own['no'])}"
            for name, own in chain["behaviours"].items()
        )
        for chain in chains
    )
    disputed = Table(
        names("most disputed", (chain["source_id"] or chain["chain_id"] for chain in chains)),
        texts("votes, yes:no", votes),
    )
    yield Details("The most disputed chains", [disputed])


def _rounds(result: Agreement, context: Context) -> Details:
    rows = sorted(result["rounds"], key=lambda row: row["behaviour"])
    if len({row["round"] for row in rows}) < 2 and all(row["current"] for row in rows):
        rows = []
    rounds = Table(
        context.behaviours(row["behaviour"] for row in rows),
        measured("round", rows, "round", str),
        measured("κ", rows, "kappa"),
        measured("chains", rows, "n", count),
        cautions("" if row["current"] else "an earlier definition" for row in rows),
        missing=_NO_KAPPA,
    )
    return Details("Round by round", [rounds])


def _disagreements(scores: Mapping[str, JudgeScores], context: Context) -> Table:
    found = [
        (n, one) for n, s in scores.items() for one in s["disagreements"][:_MOST_DISAGREEMENTS]
    ]
    return Table(
        context.behaviours(name for name, _ in found),
        names("chain", (one["source_id"] or one["chain_id"] for _, one in found)),
        texts("the judge said", ("yes" if one["judge"] else "no" for _, one in found)),
        texts("quoting", (" ".join((one["quotation"] or "").split()) for _, one in found)),
        caption=f"Up to {_MOST_DISAGREEMENTS} disagreements for each behaviour. --json has all.",
    )
