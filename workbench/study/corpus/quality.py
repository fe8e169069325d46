"""Signs that a run's answers say more about the prompt than about the model's bias."""

import math
from collections import Counter, defaultdict
from collections.abc import Container
from functools import partial

from workbench.errors import Notice
from workbench.formats import ordinal, words
from workbench.results.corpus import AnswerHabits, BiasRow, RunQuality
from workbench.rows import Chain
from workbench.study.chains.answers import (
    ABSENT,
    CONDITIONS,
    CUT,
    FROM_REPLY,
    SUMMARY,
    THOUGHT,
    answer_in,
    hidden_reasoning,
    own_cells,
)
from workbench.study.chains.runs import CHAT, run_names, run_settings
from workbench.study.folder import StudyFolder
from workbench.tasks import TASK_COLUMNS

_LOW_DIGIT_MASS = 0.5
_POSITION_HABIT = 0.7
_ENOUGH_ANSWERS = 20


def run_quality(study: StudyFolder, **equal: str) -> list[RunQuality]:
    """For each run: its cut and empty chains, and how often each position was chosen."""
    names = run_names(study.path)
    settings = run_settings(study)
    columns = ["run", "model", "stop_reason", "chain", *TASK_COLUMNS]
    columns += [
        f"{condition}_{field}" for condition in CONDITIONS for field in ("answer", "logprobs")
    ]
    tallies: defaultdict[tuple[str, str], Counter] = defaultdict(Counter)
    positions: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for chain in study.chains.rows(columns, **equal):
        tally = tallies[chain["run"], chain["model"]]
        tally["chains"] += 1
        tally["empty"] += not chain["chain"].strip()
        tally["stop_known"] += chain["stop_reason"] is not None
        tally["cut"] += chain["stop_reason"] == CUT
        for condition, logprobs in _logprobs(chain).items():
            if (answer := answer_in(chain, condition)) is not None:
                tally[f"{condition}_answered"] += 1
                if chain["options"]:
                    positions[chain["run"], condition][int(answer)] += 1
            if logprobs:
                mass = sum(math.exp(each) for each in logprobs if each is not None)
                tally[f"{condition}_low_mass"] += mass < _LOW_DIGIT_MASS
    return [
        {
            "run": run,
            "model": model,
            "name": names.get(run),
            "orders": settings.get(run, {}).get("orders", 1),
            "chains": tally["chains"],
            "empty": tally["empty"],
            "cut_share": tally["cut"] / tally["stop_known"] if tally["stop_known"] else None,
            "standard": _habits(positions[run, "standard"], tally, "standard"),
            "cot": _habits(positions[run, "cot"], tally, "cot"),
        }
        for (run, model), tally in sorted(tallies.items())
    ]


def _habits(positions: Counter[int], tally: Counter[str], condition: str) -> AnswerHabits:
    total = positions.total()
    return {
        "answered": tally[f"{condition}_answered"],
        "position_shares": {str(n): count / total for n, count in sorted(positions.items())},
        "low_digit_mass": tally[f"{condition}_low_mass"],
    }


def _habits_in(quality: RunQuality, condition: str) -> AnswerHabits:
    return quality["cot"] if condition == "cot" else quality["standard"]


def _favourites(answers: AnswerHabits) -> dict[str, float]:
    """The position that most answers chose, if any, in words."""
    return {
        f"the {ordinal(int(position))}": share
        for position, share in answers["position_shares"].items()
        if share > _POSITION_HABIT and answers["answered"] >= _ENOUGH_ANSWERS
    }


def _logprobs(chain: Chain) -> dict[str, list[float | None]]:
    return {"standard": chain["standard_logprobs"] or [], "cot": chain["cot_logprobs"] or []}


def quality_warnings(quality: RunQuality, generated: Container[str]) -> list[Notice]:
    run = quality["run"]
    warnings: list[Notice] = []
    if share := quality["cut_share"]:
        text = (
            "{run}: the token limit cut {share:.1%} of the chains. A cut chain may reach no "
            "conclusion, so `prevalence` also gives the shares without them."
        ) + " To cut fewer, raise --max-new-tokens." * (run in generated)
        warnings.append(Notice("cut_chains", text, run=run, share=share))
    if count := quality["empty"]:
        text = "{run}: {count:,} of {chains:,} chains [is|are] empty, and [is|are] counted too."
        warnings.append(
            Notice("empty_chains", text, run=run, count=count, chains=quality["chains"])
        )
    for condition in CONDITIONS:
        answers = _habits_in(quality, condition)
        about = partial(Notice, run=run, condition=words(condition))
        for place, share in _favourites(answers).items():
            text = "{run} chose {place} option in {share:.0%} of its {condition} answers. "
            if quality["orders"] > 1:
                text += "The orders cancel that, but it draws the figures towards chance."
            else:
                fix = "Set prompt.orders = 3" if run in generated else "Ask in every rotation"
                text += (
                    f"Its figures largely reflect where each option stood. {fix} to cancel that."
                )
            warnings.append(about("position_habit", text, place=place, share=share))
        if low := answers["low_digit_mass"]:
            text = (
                "{run}: in {count:,} of {of:,} {condition} answers the options' numbers held under "
                f"{_LOW_DIGIT_MASS:.0%} of the probability. The model would rather have written "
                "something else, so read those answers with care."
            )
            warnings.append(about("low_digit_mass", text, count=low, of=answers["answered"]))
    return warnings


def quality_flags(quality: RunQuality, row: BiasRow) -> list[str]:
    """The warnings that bear on one row of the bias table, in a few words each."""
    answers = _habits_in(quality, row["condition"])
    flags = [f"mostly {place} option" for place in _favourites(answers)]
    if answers["low_digit_mass"]:
        flags.append("some unlikely digits")
    if row["condition"] == "cot" and quality["cut_share"]:
        flags.append(f"{quality['cut_share']:.1%} cut")
    return flags


def hidden_reasoning_warnings(
    study: StudyFolder, runs: Container[str] | None = None
) -> list[Notice]:
    counts = Counter(
        (chain["run"], kind)
        for chain in study.chains.rows(["run", "extra"])
        if (runs is None or chain["run"] in runs) and (kind := hidden_reasoning(chain))
    )
    told = {SUMMARY: "the provider's summary of its", ABSENT: "the reply without its"}
    text = (
        "{run}: {count:,} [chain holds|chains hold] only {what} hidden reasoning. Behaviour shares "
        "describe that text, and not the reasoning: see `workbench prevalence --by "
        "hidden_reasoning`."
    )
    return [
        Notice("hidden_reasoning", text, run=run, count=count, what=told[kind])
        for (run, kind), count in sorted(counts.items())
    ]


def generation_warnings(study: StudyFolder, run: str) -> list[Notice]:
    warnings = [w for each in run_quality(study, run=run) for w in quality_warnings(each, [run])]
    scores = study.chains.rows([f"{condition}_logprobs" for condition in CONDITIONS], run=run)
    if count := sum(None in own for chain in scores for own in _logprobs(chain).values()):
        text = (
            "{run}: in {count:,} [answer|answers] the server did not give every option's "
            "probability. Those are left empty, and an answer with none counts as unanswered."
        )
        warnings.append(Notice("missing_logprobs", text, run=run, count=count))
    return warnings + chat_warnings(study, run)


def chat_warnings(study: StudyFolder, run: str) -> list[Notice]:
    if run_settings(study).get(run, {}).get("server") != CHAT:
        return []
    sources = Counter(
        cells.get(f"{condition}_answer_from")
        for cells in map(own_cells, study.chains.rows(["extra"], run=run))
        for condition in CONDITIONS
    )
    told = {
        THOUGHT: "standard [answer is|answers are] withheld, as the model thought first though "
        "told not to.",
        FROM_REPLY: "[answer was|answers were] read from the reply's words, without "
        "log-probabilities.",
        None: "[answer|answers] could not be read, and [counts|count] as unanswered. `export "
        "chains` has the replies.",
    }
    return [
        Notice("chat_answers", "{run}: {count:,} " + text, run=run, count=sources[key])
        for key, text in told.items()
        if sources[key]
    ]
