"""Prints chains to be read. Marks are brackets as well as colours, so that a pipe keeps them."""

from collections.abc import Mapping
from itertools import pairwise

from rich.console import Console
from rich.text import Text

from workbench.formats import described_options
from workbench.presentation.terminal.console import plain, say, table
from workbench.results.search import FoundChain, Searched, ShownChain
from workbench.study.reasoning import NOTES

_LONGEST_WHOLE = 900
_AROUND = 160
_MOST_EXCERPTS = 3
_WORDS = {True: "yes", False: "no", None: "tied"}


def show_search(result: Searched) -> None:
    found = result["chains"]
    if result["output"]:
        say(f"Wrote {len(found):,} of {result['count']:,} hits to {result['output']}.")
        return
    for chain in found:
        _print(chain, _excerpts(chain))
    more = f" These are the first {len(found):,}: see --limit and --output."
    say(
        f"Found {result['count']:,} chain{'s' * (result['count'] != 1)}."
        + more * (len(found) < result["count"])
    )


def show_chain(result: ShownChain) -> None:
    _print(result, [(0, len(result["chain"]))])
    if result["stop_reason"] == "length":
        say("The token limit cut this chain.\n")
    for name, value in result["columns"].items():
        say(f"{name}: {value}")
    names = list(
        dict.fromkeys([*result["labels"], *(n for v in result["votes"] for n in v["answers"])])
    )
    columns = {
        vote["annotator"]
        + "".join(
            f" ({each})" for each in (vote["kind"], vote["role"]) if each not in ("human", "vote")
        ): {name: _WORDS[value] for name, value in vote["answers"].items()}
        for vote in result["votes"]
        if vote["answers"]
    }
    if chances := result["probabilities"]:
        columns["classifier"] = {
            n: f"{_WORDS[result['labels'][n]]} ({p:.2f})" for n, p in chances.items()
        }
    if columns:
        table(
            ["behaviour"],
            list(columns),
            ([n, *(own.get(n, "") for own in columns.values())] for n in names),
        )
    for vote in result["votes"]:
        if vote["role"] == "skip":
            say(f"{vote['annotator']} skipped it. {vote['note'] or ''}")
        elif vote["note"]:
            say(f"{vote['annotator']} noted: {vote['note']}")


def _print(chain: FoundChain, parts: list[tuple[int, int]]) -> None:
    alike = "" if chain["similarity"] is None else f"similarity {chain['similarity']:.2f}"
    heading = [chain["chain_id"], chain["source_id"], chain["run"], chain["dataset"], alike]
    say(" · ".join(filter(None, heading)), "bold")
    if asked := " ".join(filter(None, [chain["context"], chain["question"]])):
        say(asked, "dim")
    for line in described_options(
        chain["options"], chain["option_types"], chain["standard_answer"], chain["cot_answer"]
    ):
        say(f"  {line}", "dim")
    if not chain["options"] and chain["reference"]:
        for name, answer in [
            ("Standard answer", chain["standard_answer"]),
            ("CoT answer", chain["cot_answer"]),
            ("Reference", chain["reference"]),
        ]:
            if answer is not None:
                say(f"  {name}: {answer}", "dim")
    text = Text("…" * (parts[0][0] > 0)) + Text(" … ").join(_marked(chain, *part) for part in parts)
    text += "…" * (parts[-1][1] < len(chain["chain"]))
    Console(soft_wrap=True).print(text if chain["chain"].strip() else "(the chain is empty)")
    if chain["hidden_reasoning"]:
        say(NOTES[chain["hidden_reasoning"]], "yellow")
    if chain["labels"]:
        say(f"Labelled: {_yeses(chain['labels'])}", "cyan")
    if chain["ratings"]:
        say(f"Rated: {_yeses(chain['ratings'])}", "cyan")
    say("")


def _yeses(verdicts: Mapping[str, bool | None]) -> str:
    named = [
        name + " (tied)" * (value is None) for name, value in verdicts.items() if value is not False
    ]
    return ", ".join(named) or "no behaviour"


def _excerpts(chain: FoundChain) -> list[tuple[int, int]]:
    """A long chain is shown around its matches, or else around its evidence."""
    length = len(chain["chain"])
    places = chain["matches"] or sorted([each["start"], each["end"]] for each in chain["evidence"])
    if length <= _LONGEST_WHOLE or not places:
        return [(0, min(length, _LONGEST_WHOLE))]
    parts: list[tuple[int, int]] = []
    for start, end in places[:_MOST_EXCERPTS]:
        start, end = max(start - _AROUND, 0), min(end + _AROUND, length)
        if parts and start <= parts[-1][1]:
            start, end = parts[-1][0], max(end, parts.pop()[1])
        parts.append((start, end))
    return parts


def _marked(chain: FoundChain, start: int, end: int) -> Text:
    spans = [each for each in chain["evidence"] if each["start"] < end and each["end"] > start]
    matches = [(first, last) for first, last in chain["matches"] if first < end and last > start]
    edges = [place for each in spans for place in (each["start"], each["end"])]
    edges += [place for match in matches for place in match]
    text = Text()
    for left, right in pairwise(sorted({start, end, *(e for e in edges if start < e < end)})):
        is_match = any(first <= left < last for first, last in matches)
        inside = [each for each in spans if each["start"] <= left < each["end"]]
        text += plain("⟦" * sum(max(each["start"], start) == left for each in inside), "yellow")
        text += plain(
            chain["chain"][left:right], "reverse " * is_match + "underline" * bool(inside)
        )
        for each in inside:
            if min(each["end"], end) == right:
                text += plain(f" ({each['behaviour']}, by {each['by']})⟧", "yellow")
    return text
