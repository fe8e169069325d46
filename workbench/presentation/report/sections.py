"""The sections of the report that hold results, in order. LaTeX takes its tables from them too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from workbench.analysis.interventions.summary import summarise
from workbench.errors import Notice
from workbench.internals.contrast import contrast
from workbench.presentation.blocks import Block, Blocks, Heading, Method
from workbench.presentation.context import Context
from workbench.presentation.report.contents import Contents
from workbench.presentation.table import Table
from workbench.presentation.views import (
    agreement,
    benchmark,
    classifiers,
    differences,
    discovery,
    internals,
    interventions,
    shares,
)
from workbench.results.agreement import Agreement
from workbench.results.internals import OfRun
from workbench.study.chains.runs import with_names
from workbench.study.results.candidates import last_discovery
from workbench.study.results.saved import ATTENTION, PROBES, STEERING

View = Callable[[Any, Context], Iterable[Block]]


class Section(NamedTuple):
    title: str
    blocks: list[Block]

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


def result_sections(found: Contents, context: Context) -> list[Section]:
    """One that has nothing to show is left out."""
    study, card = context.study, found.card
    sizes = {run["run"]: run["chains"] for run in found.benchmark["runs"]}

    def section(title: str, view: View, results: Iterable[Any]) -> Section:
        return Section(title, list(_shown(view, filter(None, results), context)))

    def by_run(stage: str, saved: Sequence[OfRun]) -> Iterator[object]:
        for run in with_names(list(saved), context.names):
            now = sizes.get(run["run"], 0)
            text = (
                "The run has gone from {before:,} to {now:,} chains since. Run `workbench {stage}` "
                "again."
            )
            grown = Notice("run_grew", text, before=run["run_chains"], now=now, stage=stage)
            yield {
                "runs": [run],
                "warnings": run["warnings"] + [grown] * (now != run["run_chains"]),
            }

    contrasts = card and with_names(contrast(study, card), context.names)
    intervened = with_names(summarise(study), context.names)
    sections = [
        section("Answers", benchmark.blocks, [found.benchmark]),
        section("Agreement", _agreement, found.agreements),
        section("Judges", agreement.judges, [{**a, "warnings": []} for a in found.agreements[:1]]),
        section("Classifiers", classifiers.blocks, [card]),
        section(
            "Behaviour shares",
            shares.blocks,
            [found.shares] if found.shares and shares.is_known(found.shares) else [],
        ),
        section("Differences", differences.blocks, found.comparisons),
        section("Interventions", interventions.blocks, [intervened]),
        section("Candidates", discovery.blocks, [last_discovery(study)]),
        section("Attention", internals.attention, by_run("attention", ATTENTION.load(study))),
        section("Probes", internals.probes, by_run("probe", PROBES.load(study))),
        section("Steering", internals.steering, by_run("steer", STEERING.load(study))),
        section("Behaviours and internals", internals.contrast, [contrasts]),
    ]
    return [each for each in sections if each.blocks]


def _shown(view: View, results: Iterable[Any], context: Context) -> Blocks:
    """Each result that has something to show, with its warnings."""
    for result in results:
        blocks = list(view(result, context))
        if any(map(_has_content, blocks)):
            yield from blocks
            yield context.cautions(result.get("warnings", []))


def _has_content(block: Block) -> bool:
    if isinstance(block, Table):
        return bool(block.size)
    inside = getattr(block, "blocks", None)
    return any(map(_has_content, inside)) if inside else not isinstance(block, Heading | Method)


def _agreement(result: Agreement, context: Context) -> Blocks:
    if len(result["kinds"]) > 1:
        yield Heading(f"{result['labelled_by'].capitalize()} ratings")
    yield from agreement.among_raters(result, context)
