"""Each command's result as blocks, which the terminal, a notebook, the report and LaTeX render."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from workbench.presentation.blocks import Block
from workbench.presentation.context import Context
from workbench.presentation.views import (
    agreement,
    benchmark,
    chains,
    classifiers,
    corpus,
    differences,
    discovery,
    history,
    internals,
    interventions,
    shares,
    team,
    versions,
)
from workbench.study.chains.runs import with_names

VIEWS: dict[str, Callable[[Any, Context], Iterable[Block]]] = {
    "init": corpus.made,
    "items": corpus.items_added,
    "generate": corpus.generated,
    "runs": corpus.runs,
    "import chains": corpus.chains_added,
    "import columns": corpus.columns_added,
    "sample": corpus.drawn,
    "status": corpus.status,
    "report": corpus.reported,
    "export": corpus.exported,
    "run": corpus.ran,
    "search": chains.searched,
    "show": chains.shown,
    "benchmark": benchmark.blocks,
    "studio start": team.started,
    "studio stop": team.stopped,
    "push": team.pushed,
    "pull": team.pulled,
    "adjudicate": team.adjudication,
    "import ratings": team.ratings_added,
    "import evidence": team.evidence_added,
    "judge": team.judged,
    "agreement": agreement.blocks,
    "train": classifiers.trained,
    "classifiers show": classifiers.described,
    "classifiers list": versions.listed,
    "classifiers compare": versions.compared,
    "classifiers use": versions.chosen,
    "classifiers contradicted": versions.contradicted,
    "label": versions.labelled,
    "prevalence": shares.blocks,
    "compare": differences.blocks,
    "intervene": interventions.blocks,
    "discover": discovery.blocks,
    "attention": internals.attention,
    "probe": internals.probes,
    "steer": internals.steering,
    "contrast": internals.contrast,
    "history": history.logged,
    "undo": history.undone,
}


def named(command: str, result: Any, context: Context) -> Any:
    """With each run's name in place of its id."""
    return result if command == "runs" else with_names(result, context.names)


def blocks_of(command: str, result: Mapping[str, Any], context: Context) -> Iterable[Block]:
    """`result` has been `named`."""
    if "preview" in result:
        return corpus.dry_run(command, result)
    return VIEWS[command](result, context)
