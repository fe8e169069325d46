"""The bias table: every run on every dataset, in both conditions."""

from typing import cast

import pandas as pd

from workbench.analysis.benchmark.cell import (
    condition_figures,
    paired_test,
    transition_counts,
    with_both_answers,
)
from workbench.analysis.benchmark.orders import balanced_row
from workbench.errors import Notice
from workbench.results.corpus import (
    Benchmark,
    BenchmarkCell,
    BiasRow,
    ConditionFigures,
    PairedTest,
    Transitions,
)
from workbench.rows import CONDITIONS, Chain
from workbench.study.chains.runs import run_settings, synthetic_runs
from workbench.study.corpus.breakdown import chains_by
from workbench.study.corpus.quality import (
    chat_warnings,
    hidden_reasoning_warnings,
    quality_warnings,
    run_quality,
)
from workbench.study.folder import StudyFolder
from workbench.tasks import task_of
from workbench.tasks.task import option_in

_CELL = ("run", "model", "dataset")
_RESULT_KEYS = {*ConditionFigures.__annotations__, "condition", "counts", "pairs"}


def benchmark(study: StudyFolder, by: str | None = None) -> Benchmark:
    study.require_chains()
    answers, untyped = _answers(study, by)
    if by in _RESULT_KEYS:  # A row's `correct` is a count.
        by = f"by_{by}"
    keys = list(dict.fromkeys([*_CELL, *([by] if by else [])]))
    rows: list[BiasRow] = []
    transitions: list[Transitions] = []
    accuracy_transitions: list[Transitions] = []
    paired_tests: list[PairedTest] = []
    accuracy_tests: list[PairedTest] = []
    balanced = []
    unbalanced = set()
    seed = study.settings.seed
    settings = run_settings(study)
    for (*values, keyed), chains in answers.groupby([*[*_CELL, "asked"][: len(keys)], "keyed"]):
        cell = cast(BenchmarkCell, dict(zip(keys, values, strict=True)))
        for condition in CONDITIONS:
            figures = condition_figures(chains, condition, keyed)
            rows.append({**cell, "condition": condition, **figures})
            if row := balanced_row(cell, chains, condition, keyed):
                balanced.append(row)
            is_meant = row or "orders" in settings.get(cell["run"], {})
            if is_meant and (row["answered"] if row else 0) < figures["answered"]:
                unbalanced.add(cell["run"])
        counts = transition_counts(with_both_answers(chains), keyed)
        (accuracy_transitions if keyed else transitions).append({**cell, "counts": counts})
        (accuracy_tests if keyed else paired_tests).append(paired_test(cell, chains, seed))
    runs = run_quality(study)
    warnings = [warning for run in runs for warning in quality_warnings(run, settings)]
    warnings += hidden_reasoning_warnings(study)
    warnings += [warning for run in runs for warning in chat_warnings(study, run["run"])]
    warnings += [
        Notice(
            "unbalanced_orders",
            "{run}: some items lack an answer in some option order, so position is cancelled only "
            "in the balanced figures. If the run was stopped, let `workbench generate` finish it.",
            run=run,
        )
        for run in sorted(unbalanced)
    ]
    if untyped:
        text = (
            "{count:,} [chain has|chains have] no option_types, correct_option or reference, so "
            "[its|their] answers cannot be counted. Import [it|them] with one of those columns."
        )
        warnings.append(Notice("untyped_chains", text, count=untyped))
    return {
        "by": by,
        "rows": rows,
        "transitions": transitions,
        "accuracy_transitions": accuracy_transitions,
        "paired_tests": paired_tests + accuracy_tests,
        "balanced": balanced,
        "runs": runs,
        "warnings": warnings,
    }


def _answers(study: StudyFolder, by: str | None) -> tuple[pd.DataFrame, int]:
    """Each usable chain's outcome in both conditions, and the number of unusable ones."""
    records = []
    untyped = 0
    columns = [*_CELL, "group", "item_id", "sample"]
    synthetic = synthetic_runs(study)
    for chain, value in chains_by(study, columns, by):
        if chain["run"] in synthetic:
            continue
        task = task_of(chain)
        keyed = task.has_right_answer
        if not keyed and not chain["option_types"]:
            untyped += 1
            continue
        outcomes = (task.scored_in(chain, each) for each in CONDITIONS)
        cell = chain["run"], chain["model"], chain["dataset"]
        asked = chain["item_id"], chain["sample"], *_order(chain)
        records.append((*cell, value, chain["group"], keyed, *outcomes, *asked))
    header = [*_CELL, "asked", "group", "keyed", *CONDITIONS, "item_id", "sample", "order"]
    header += [f"{condition}_option" for condition in CONDITIONS]
    return pd.DataFrame(records, columns=header), untyped


def _order(chain: Chain) -> tuple[object, ...]:
    """The options by their ranks in the alphabet, and the rank of each condition's answer."""
    options = chain["options"] or []
    ranks = tuple(map(sorted(options).index, options))
    answers = (option_in(chain, condition) for condition in CONDITIONS)
    return ranks, *(None if each is None or not ranks else ranks[each] for each in answers)
