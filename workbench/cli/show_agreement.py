"""Prints agreement, from the detail down to the headline."""

from workbench.cli.terminal import say, show_table, table
from workbench.display import agreement as tables
from workbench.formats import count, decimal, interval
from workbench.results.agreement import AgainstTheRest, Agreement, Disputed, RoundAgreement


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
    _rounds(result["rounds"])
    for other in set(result["kinds"]) - {result["kind"]}:
        say(f"The study's {other} ratings are never pooled with these: see --kind {other}.")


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
    table(["κ by round"], [f"round {number}" for number in rounds], rows)
    if not all(entry["current"] for entry in entries):
        say("* by a definition that has since changed")
