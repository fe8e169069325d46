"""Prints agreement, from the detail down to the headline."""

from workbench.cli.terminal import say, table
from workbench.formats import count, decimal, interval, percent
from workbench.pipeline import Result


def show_agreement(result: Result) -> None:
    if any(each["pairs"] for each in result["behaviours"].values()):
        _pairs(result["behaviours"])
        _annotators(result["against_the_rest"])
        _disputed(result["most_disputed"])
        _behaviours(result["behaviours"])
        say(
            f"Mean κ is {decimal(result['mean_kappa'])} {interval(result['mean_kappa_interval'])} "
            f"({result['band']}), over {result['chains']:,} {result['labelled_by']} chains."
        )
    _rounds(result["rounds"])
    for other in set(result["kinds"]) - {result["kind"]}:
        say(f"The study's {other} ratings are never pooled with these: see --kind {other}.")


def _pairs(behaviours: Result) -> None:
    rows = (
        [
            name,
            " & ".join(pair["annotators"]),
            pair["band"],
            decimal(pair["kappa"]),
            percent(pair["agreement"]),
            count(pair["n"]),
        ]
        for name, each in behaviours.items()
        for pair in each["pairs"]
    )
    table(["behaviour", "pair", "band"], ["κ", "agreement", "n"], rows)


def _annotators(annotators: list[Result]) -> None:
    rows = []
    for each in annotators:
        kappas = [
            (b["kappa"], name) for name, b in each["behaviours"].items() if b["kappa"] is not None
        ]
        lowest, name = min(kappas, default=(None, ""))
        rows.append([each["annotator"], name, decimal(lowest), decimal(each["mean_kappa"])])
    table(["against the rest", "weakest behaviour"], ["its κ", "mean κ"], rows)


def _disputed(chains: list[Result]) -> None:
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


def _behaviours(behaviours: Result) -> None:
    table(
        ["behaviour"],
        ["Fleiss' κ", "α", "agreement", "on yes", "on no"],
        (
            [name, decimal(each["fleiss_kappa"]), decimal(each["krippendorff_alpha"])]
            + [
                percent(each[key])
                for key in ("agreement", "positive_agreement", "negative_agreement")
            ]
            for name, each in behaviours.items()
        ),
    )
    table(
        ["behaviour", "band"],
        ["Cohen's κ", "95% interval", "n", ""],
        (
            [
                name,
                each["band"],
                decimal(each["kappa"]),
                interval(each["kappa_interval"]),
                count(each["n"]),
                "low" * each["below_min_kappa"],
            ]
            for name, each in behaviours.items()
        ),
    )


def _rounds(entries: list[Result]) -> None:
    rounds = sorted({entry["round"] for entry in entries})
    if len(rounds) < 2 and all(entry["current"] for entry in entries):
        return
    cells: dict[str, dict[int, list[str]]] = {}
    for entry in entries:
        text = decimal(entry["kappa"]) + ("" if entry["current"] else "*")
        cells.setdefault(entry["behaviour"], {}).setdefault(entry["round"], []).append(text)
    say("")
    rows = ([name, *(" / ".join(own.get(n, "–")) for n in rounds)] for name, own in cells.items())
    table(["κ by round"], [f"round {number}" for number in rounds], rows)
    if not all(entry["current"] for entry in entries):
        say("* by a definition that has since changed")
