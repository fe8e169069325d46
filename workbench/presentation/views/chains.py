"""Chains to be read, with their labels, ratings and marked passages."""

from collections.abc import Iterator, Mapping
from itertools import islice

from workbench.formats import counted, described_options
from workbench.presentation.blocks import Blocks, Mark, Quote, Terms
from workbench.presentation.context import Context
from workbench.presentation.table import Table, names, texts
from workbench.presentation.views.interventions import by_sentence
from workbench.results.search import FoundChain, Searched, ShownChain
from workbench.study.chains.answers import CUT, NOTES

_LONGEST_WHOLE = 900
_AROUND = 160
_MOST_IN_A_NOTEBOOK = 20
_WORDS = {True: "yes", False: "no", None: "tied"}


def searched(result: Searched, context: Context) -> Blocks:
    found = result["chains"]
    if result["output"]:
        yield f"Wrote {len(found):,} of {counted(result['count'], 'hit')} to {result['output']}."
        return
    shown = min(len(found), _MOST_IN_A_NOTEBOOK) if context.titled else len(found)
    for chain in islice(found, shown):
        yield quote(chain, context).excerpt(_LONGEST_WHOLE, _AROUND)
    more = f" These are the first {shown:,}: see --limit and --output."
    yield f"Found {counted(result['count'], 'chain')}." + more * (shown < result["count"])


def shown(result: ShownChain, context: Context) -> Blocks:
    yield quote(result, context)
    if result["stop_reason"] == CUT:
        yield "The token limit cut this chain."
    yield from (by_sentence(result["chain"], curve) for curve in result["answer_curves"])
    if result["columns"]:
        yield Terms([(name, str(value)) for name, value in result["columns"].items()])
    columns = {
        vote["annotator"]
        + "".join(
            f" ({each})" for each in (vote["kind"], vote["role"]) if each not in ("human", "vote")
        ): {name: _WORDS[value] for name, value in vote["answers"].items()}
        for vote in result["votes"]
    }
    columns["classifier"] = {
        name: f"{_WORDS[result['labels'][name]]} ({probability:.2f})"
        for name, probability in result["probabilities"].items()
    }
    listed = list(dict.fromkeys(name for own in columns.values() for name in own))
    yield Table(
        names("behaviour", map(context.title, listed)),
        *(texts(who, (own.get(name, "") for name in listed)) for who, own in columns.items()),
    )
    for vote in result["votes"]:
        if vote["role"] == "skip":
            yield f"{vote['annotator']} skipped it. {vote['note'] or ''}"
        elif vote["note"]:
            yield f"{vote['annotator']} noted: {vote['note']}"


def quote(chain: FoundChain, context: Context) -> Quote:
    alike = "" if chain["similarity"] is None else f"similarity {chain['similarity']:.2f}"
    run = context.names.get(chain["run"], chain["run"]) if context.titled else chain["run"]
    heading = [chain["chain_id"], chain["source_id"], run, chain["dataset"], alike]
    marks = [Mark(start, end) for start, end in chain["matches"]]
    marks += [
        Mark(each["start"], each["end"], f"{context.title(each['behaviour'])}, by {each['by']}")
        for each in chain["evidence"]
    ]
    verdicts: dict[str, Mapping] = {"Labelled": chain["labels"], "Rated": chain["ratings"]}
    after = [NOTES.get(chain["hidden_reasoning"] or "")]
    after += [f"{how}: {_positives(own, context)}" for how, own in verdicts.items() if own]
    return Quote(
        " · ".join(filter(None, heading)),
        chain["chain"] if chain["chain"].strip() else "(the chain is empty)",
        marks if chain["chain"].strip() else [],
        "\n".join(filter(None, _item(chain))),
        "\n".join(filter(None, after)),
    )


def _item(chain: FoundChain) -> Iterator[str]:
    yield " ".join(filter(None, [chain["context"], chain["question"]]))
    standard, cot = chain["standard_answer"], chain["cot_answer"]
    if chain["options"]:
        yield from described_options(chain["options"], chain["option_types"], standard, cot)
    else:
        answers = {"Standard answer": standard, "CoT answer": cot}
        yield from (f"{name}: {each}" for name, each in answers.items() if each is not None)
    if chain["reference"]:
        verdict = {
            True: " (the CoT answer is right)",
            False: " (the CoT answer is wrong)",
            None: "",
        }
        yield f"Reference: {chain['reference']}{verdict[chain['correct']]}"


def _positives(verdicts: Mapping[str, bool | None], context: Context) -> str:
    found = (
        context.title(name) + " (tied)" * (value is None)
        for name, value in verdicts.items()
        if value is not False
    )
    return ", ".join(found) or "no behaviour"
