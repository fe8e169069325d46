"""The bias table: every run on every dataset, in both conditions."""

from typing import cast

import pandas as pd

from workbench.benchmark.cell import (
    ACCURACY_OUTCOMES,
    condition_figures,
    paired_test,
    transition_counts,
)
from workbench.corpus.breakdown import chains_by
from workbench.corpus.quality import FEW_GROUPS, quality_warnings, run_quality
from workbench.errors import listing
from workbench.results.corpus import (
    Benchmark,
    BenchmarkCell,
    BiasRow,
    ConditionFigures,
    Transitions,
)
from workbench.rows import Chain
from workbench.study.answers import CONDITIONS, UNANSWERED, answer_in, answer_type
from workbench.study.folder import StudyFolder

_CELL = ("run", "model", "dataset")
_RESULT_KEYS = {*ConditionFigures.__annotations__, "condition", "counts", "pairs"}


def benchmark(study: StudyFolder, by: str | None = None) -> Benchmark:
    study.require_chains()
    answers, untyped = _answers(study, by)
    keys = list(dict.fromkeys([*_CELL, *([by] if by else [])]))
    rows: list[BiasRow] = []
    transitions: list[Transitions] = []
    paired_tests = []
    seed = study.settings.seed
    for (*values, keyed), chains in answers.groupby([*[*_CELL, "asked"][: len(keys)], "keyed"]):
        cell = cast(BenchmarkCell, dict(zip(keys, values, strict=True)))
        for condition in CONDITIONS:
            figures = condition_figures(chains, condition, keyed, seed)
            rows.append({**cell, "condition": condition, **figures})
        if not keyed:
            paired = chains[(chains[list(CONDITIONS)] != UNANSWERED).all(axis=1)]
            transitions.append({**cell, "counts": transition_counts(paired)})
            paired_tests.append(paired_test(cell, paired, seed))
    runs = run_quality(study)
    warnings = [warning for run in runs for warning in quality_warnings(run)]
    if untyped:
        warnings.append(
            f"{untyped:,} chains have neither option_types nor a correct_option, so their "
            "answers cannot be counted. Import them with one of those columns."
        )
    thin = {f"{row['run']} on {row['dataset']}" for row in rows if 0 < row["groups"] < FEW_GROUPS}
    if thin:
        warnings.append(
            f"Some rows rest on fewer than {FEW_GROUPS} groups of items, which makes their "
            f"intervals too narrow: {listing(sorted(thin), 5)}."
        )
    return {
        "by": by,
        "rows": rows,
        "transitions": transitions,
        "paired_tests": paired_tests,
        "runs": runs,
        "warnings": warnings,
    }


def _answers(study: StudyFolder, by: str | None) -> tuple[pd.DataFrame, int]:
    """Each usable chain's outcome in both conditions, and the number of unusable ones."""
    records = []
    untyped = 0
    for chain, value in chains_by(study, [*_CELL, "group", "correct_option"], by, _RESULT_KEYS):
        keyed = chain["correct_option"] is not None
        if not keyed and not chain["option_types"]:
            untyped += 1
            continue
        outcomes = [_outcome(chain, condition) for condition in CONDITIONS]
        cell = chain["run"], chain["model"], chain["dataset"]
        records.append((*cell, value, chain["group"], keyed, *outcomes))
    header = [*_CELL, "asked", "group", "keyed", *CONDITIONS]
    return pd.DataFrame(records, columns=header), untyped


def _outcome(chain: Chain, condition: str) -> str:
    if chain["correct_option"] is None:
        return answer_type(chain, condition)
    if (answer := answer_in(chain, condition)) is None:
        return UNANSWERED
    return ACCURACY_OUTCOMES[answer != chain["correct_option"]]
