"""Prints agreement, from the detail down to the headline."""

from workbench.formats import count, decimal, interval
from workbench.presentation.tables import agreement as tables
from workbench.presentation.terminal.console import say, show_table, table
from workbench.results.agreement import (
    AgainstTheRest,
    Agreement,
    Disputed,
    JudgeScores,
    RoundAgreement,
)

_MOST_DISAGREEMENTS = 3


def show_agreement(result: Agreement) -> None:
    if any(each["pairs"] for each in result["behaviours"].values()):
        if tables.has_few_pairs(result):
            show_table(tables.by_pair(result, {}))
        else:
            say("There are too many pairs to print. --json lists them all.\n")
        _annotators(result["against_the_rest"])
        _disputed(result["most_disputed"])
        behaviours = tables.by_behaviour(result, {})
        others = behaviours.only(
            "Fleiss' κ", "Krippendorff's α", "raw agreement", "on yes", "on no"
        )
        show_table(others.without("band"), narrow=True)
        show_table(behaviours.only("Cohen's κ", "chains", "caution"))
        say(
            f"Mean κ is {decimal(result['mean_kappa'])} {interval(result['mean_kappa_interval'])} "
            f"({result['band']}), over {result['kappa_chains']:,} {result['labelled_by']} chains."
        )
    elif any(each["krippendorff_n"] for each in result["behaviours"].values()):
        others = tables.by_behaviour(result, {}).only(
            "Fleiss' κ", "Krippendorff's α", "on yes", "on no"
        )
        show_table(others.without("band"))
    _rounds(result["rounds"])
    for name, scores in result["judges"].items():
        _judge(name, scores)
    for other in set(result["kinds"]) - {result["kind"]}:
        say(f"The study's {other} ratings are never pooled with these: see --kind {other}.")


def _judge(name: str, scores: dict[str, JudgeScores]) -> None:
    say(f"\n{name}, against the people's label", "bold")
    described = tables.judge(scores, {})
    show_table(described.only("κ", "precision", "recall", "chains"))
    show_table(described.only("a person's κ with the others", "the judge's", "κ on later ratings"))
    for behaviour, each in scores.items():
        for one in each["disagreements"][:_MOST_DISAGREEMENTS]:
            quotation = f": “{' '.join(one['quotation'].split())}”" if one["quotation"] else ""
            verdict = "yes, and people no" if one["judge"] else "no, and people yes"
            say(
                f"{behaviour} of {one['source_id'] or one['chain_id']}: the judge said "
                f"{verdict}{quotation}"
            )
    if any(len(each["disagreements"]) > _MOST_DISAGREEMENTS for each in scores.values()):
        say("--json lists all the disagreements.")
    say("Later ratings were made after its prompt was fixed, so it cannot have been tuned on them.")


def _annotators(annotators: list[AgainstTheRest]) -> None:
    rows = []
    for each in annotators:
        kappas = [
            (b["kappa"], name, b["n"])
            for name, b in each["behaviours"].items()
            if b["kappa"] is not None
        ]
        lowest, name, size = min(kappas, default=(None, "", None))
        rows.append(
            [each["annotator"], name, decimal(lowest), count(size), decimal(each["mean_kappa"])]
        )
    table(["against the rest", "weakest behaviour"], ["its κ", "chains", "mean κ"], rows)


def _disputed(chains: list[Disputed]) -> None:
    rows = [
        [
            chain["source_id"] or chain["chain_id"],
            ", ".join(
                f"{name} {len(v['yes'])}:{len(v['no'])}" for name, v in chain["behaviours"].items()
            ),
        ]
        for chain in chains
    ]
    if rows:
        table(["most disputed", "votes, yes:no"], [], rows)


def _rounds(entries: list[RoundAgreement]) -> None:
    rounds = sorted({entry["round"] for entry in entries})
    if len(rounds) < 2 and all(entry["current"] for entry in entries):
        return
    cells: dict[str, dict[int, list[str]]] = {}
    for entry in entries:
        text = (
            decimal(entry["kappa"]) + ("" if entry["current"] else "*") + f" (n = {entry['n']:,})"
        )
        cells.setdefault(entry["behaviour"], {}).setdefault(entry["round"], []).append(text)
    say("")
    rows = ([name, *(" / ".join(own.get(n, "–")) for n in rounds)] for name, own in cells.items())
    why = "no two raters share a chain of that round, or their answers never vary"
    table(["κ by round"], [f"round {number}" for number in rounds], rows, why)
    if not all(entry["current"] for entry in entries):
        say("* by a definition that has since changed")
