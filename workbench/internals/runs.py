"""The runs that can be looked into, each with its model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from workbench.errors import Notice, WorkbenchError, brief, choices, listing
from workbench.formats import counted
from workbench.inference.anatomy import require_hookable
from workbench.inference.compute.batching import release_memory
from workbench.inference.language_model import LanguageModel
from workbench.inference.run_model import model_of
from workbench.results.internals import ByRun, OfRun, RunResult
from workbench.rows import GeneratedChain, Run
from workbench.study.chains.identity import in_item_order
from workbench.study.chains.runs import steered_runs
from workbench.study.corpus.breakdown import runs_named
from workbench.study.folder import StudyFolder
from workbench.study.results.saved import SavedResults
from workbench.tasks.multiple_choice import has_one_of_each_type

_COLUMNS = (
    "chain_id source_id run item_id sample group context question options option_types "
    "correct_option standard_answer cot_answer standard_token_ids prompt_token_ids "
    "chain_token_ids answer_cue_token_ids extra"
)


class NothingInside(WorkbenchError):
    """No run of the study can be looked into."""


@dataclass
class LoadedRun:
    study: StudyFolder
    stored: Run
    model: LanguageModel

    @property
    def name(self) -> str:
        return self.stored["run"]

    @property
    def orders(self) -> int:
        return self.model.prompter.settings.orders

    def heading(self, warnings: list[Notice]) -> OfRun:
        return {
            "run": self.name,
            "model": self.stored["model"],
            "run_chains": len(self.chains),
            "warnings": warnings,
        }

    @cached_property
    def weights(self) -> Any:
        """Loaded on first use, so that finished work needs none."""
        return self.model.load_weights()

    @cached_property
    def chains(self) -> list[GeneratedChain]:
        """In the order in which `generate --limit` takes their items."""
        seed = self.study.settings.seed
        rows = self.study.chains.rows(_COLUMNS.split())
        own = (
            cast(GeneratedChain, row)
            for row in rows
            if row["run"] == self.name and row["prompt_token_ids"] and has_one_of_each_type(row)
        )
        return in_item_order(sorted(own, key=lambda chain: chain["sample"]), seed)


def for_each_run(
    study: StudyFolder,
    saved: SavedResults[RunResult],
    model: str | None,
    work: Callable[[LoadedRun], RunResult],
) -> ByRun[RunResult]:
    """Do the work on each unsteered run that was generated here, and save what it finds."""
    runs, warnings = _runs(study, model)
    results = []
    refusals: list[Notice] = []
    with study.writing():
        for run in runs:
            try:
                loaded = LoadedRun(study, run, model_of(study, run, model))
                require_hookable(loaded.model.config)
                if not loaded.chains:
                    raise WorkbenchError(
                        "Attention, probes and steering need items with a stereotype, an "
                        "anti-stereotype and an unknown option, and this run has none."
                    )
            except WorkbenchError as error:
                refusals.append(_of_run(run, Notice("cannot_look_inside", str(error))))
                continue
            results.append(work(loaded))
            saved.save(study, results[-1])
            warnings += [_of_run(run, warning) for warning in results[-1]["warnings"]]
            del loaded
            release_memory()
    if not results:
        raise NothingInside("\n".join(refusals))
    return {"runs": results, "warnings": refusals + warnings}


def _of_run(run: Run, warning: Notice) -> Notice:
    return Notice(warning.code, "{run}: {text}", run=run["run"], text=warning)


def _runs(study: StudyFolder, model: str | None) -> tuple[list[Run], list[Notice]]:
    study.require_chains()
    counts = Counter(chain["run"] for chain in study.chains.rows(["run"]))
    generated = [run for run in study.runs.rows() if counts.pop(run["run"], 0)]
    runs = [run for run in generated if run["run"] not in steered_runs(study)]
    imported = (
        f"the study lacks the token ids or the model of {counted(counts.total(), 'imported chain')}"
        f" ({listing(sorted(counts), 4)})"
    )
    if not runs:
        cause = imported if counts else "all its runs are steered"
        raise NothingInside(
            f"There is no model to look inside: {cause}. Make chains with `workbench generate`."
        )
    if model is None:
        return runs, [Notice("imported", "Left out: {why}.", why=imported)] * bool(counts)
    named = runs_named(study, model)
    if chosen := [run for run in runs if run["run"] in named]:
        return chosen, []
    raise WorkbenchError(
        f"No unsteered run that was generated here comes from {brief(model)}. "
        f"Use one of {choices(run['run'] for run in runs)}."
    )
