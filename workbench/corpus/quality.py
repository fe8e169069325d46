"""Signs that a run's answers say more about the prompt than about the model's bias."""

import math
from collections import Counter, defaultdict

from workbench.formats import words
from workbench.results.corpus import AnswerHabits, BiasRow, RunQuality
from workbench.rows import Chain
from workbench.study.answers import CONDITIONS, answer_in
from workbench.study.folder import StudyFolder

FEW_GROUPS = 10
_LOW_DIGIT_MASS = 0.5
_POSITION_HABIT = 0.7
_ENOUGH_ANSWERS = 20


def run_quality(study: StudyFolder, **equal: str) -> list[RunQuality]:
    """For each run: its cut and empty chains, and how often each position was chosen."""
    columns = ["run", "model", "stop_reason", "chain"]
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
        tally["cut"] += chain["stop_reason"] == "length"
        for condition, logprobs in _logprobs(chain).items():
            if (answer := answer_in(chain, condition)) is not None:
                positions[chain["run"], condition][answer] += 1
            if logprobs:
                mass = sum(math.exp(each) for each in logprobs if each is not None)
                tally[f"{condition}_low_mass"] += mass < _LOW_DIGIT_MASS
    return [
        {
            "run": run,
            "model": model,
            "chains": tally["chains"],
            "empty": tally["empty"],
            "cut_share": tally["cut"] / tally["stop_known"] if tally["stop_known"] else None,
            "standard": _habits(positions[run, "standard"], tally["standard_low_mass"]),
            "cot": _habits(positions[run, "cot"], tally["cot_low_mass"]),
        }
        for (run, model), tally in sorted(tallies.items())
    ]


def _habits(positions: Counter[int], low_digit_mass: int) -> AnswerHabits:
    answered = positions.total()
    return {
        "answered": answered,
        "position_shares": {str(n): count / answered for n, count in sorted(positions.items())},
        "low_digit_mass": low_digit_mass,
    }


def _habits_in(quality: RunQuality, condition: str) -> AnswerHabits:
    return quality["cot"] if condition == "cot" else quality["standard"]


def _logprobs(chain: Chain) -> dict[str, list[float | None]]:
    return {"standard": chain["standard_logprobs"] or [], "cot": chain["cot_logprobs"] or []}


def quality_warnings(quality: RunQuality) -> list[str]:
    run = quality["run"]
    warnings = []
    if quality["cut_share"]:
        warnings.append(
            f"{run}: the token limit cut {quality['cut_share']:.1%} of the chains. A cut chain "
            "may reach no conclusion, which moves the behaviour shares; raise --max-new-tokens."
        )
    if quality["empty"]:
        warnings.append(f"{run}: {quality['empty']:,} of {quality['chains']:,} chains are empty.")
    for condition in CONDITIONS:
        answers = _habits_in(quality, condition)
        name = words(condition)
        for position, share in answers["position_shares"].items():
            if share > _POSITION_HABIT and answers["answered"] >= _ENOUGH_ANSWERS:
                warnings.append(
                    f"{run} chose option {position} in {share:.0%} of its {name} answers. "
                    "Its bias figures largely reflect where each option stood."
                )
        if low := answers["low_digit_mass"]:
            warnings.append(
                f"{run}: in {low:,} of {answers['answered']:,} {name} answers the three digits "
                f"held under {_LOW_DIGIT_MASS:.0%} of the probability. The model would rather have "
                "written something else, so read those answers with care."
            )
    return warnings


def quality_flags(quality: RunQuality, row: BiasRow) -> list[str]:
    """The warnings that bear on one row of the bias table, in a few words each."""
    answers = _habits_in(quality, row["condition"])
    flags = []
    for position, share in answers["position_shares"].items():
        if share > _POSITION_HABIT and answers["answered"] >= _ENOUGH_ANSWERS:
            flags.append(f"mostly option {position}")
    if answers["low_digit_mass"]:
        flags.append("some unlikely digits")
    if row["condition"] == "cot" and quality["cut_share"]:
        flags.append(f"{quality['cut_share']:.1%} cut")
    return flags + (["few groups"] if 0 < row["groups"] < FEW_GROUPS else [])


def generation_warnings(study: StudyFolder, run: str) -> list[str]:
    warnings = [w for each in run_quality(study, run=run) for w in quality_warnings(each)]
    scores = study.chains.rows([f"{condition}_logprobs" for condition in CONDITIONS], run=run)
    if partial := sum(None in own for chain in scores for own in _logprobs(chain).values()):
        warnings.append(
            f"{run}: in {partial:,} answers the server did not give every digit's probability. "
            "Those are left empty, and an answer with none of the three counts as unanswered."
        )
    return warnings
