"""What a view needs to know beyond its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import Notice, renamed
from workbench.presentation.blocks import Cautions, Finding
from workbench.presentation.table import Column, names
from workbench.study.chains.runs import run_names

if TYPE_CHECKING:
    from workbench.study.folder import StudyFolder


@dataclass
class Context:
    """The study is read only as far as a view asks."""

    path: Path
    titled: bool = True
    """False in the terminal, where a behaviour goes by the name that commands take."""

    @cached_property
    def study(self) -> "StudyFolder":
        from workbench.study.folder import StudyFolder

        return StudyFolder(self.path)

    @cached_property
    def names(self) -> dict[str, str]:
        """Of the runs, by id."""
        return run_names(self.path)

    @cached_property
    def titles(self) -> dict[str, str]:
        behaviours = self.study.codebook.behaviours if self.titled else []
        return {behaviour.name: behaviour.title for behaviour in behaviours}

    @cached_property
    def steered(self) -> list[str]:
        from workbench.study.chains.runs import steered_runs

        return [self.names.get(run, run) for run in steered_runs(self.study)]

    @cached_property
    def synthetic(self) -> set[str]:
        """The ids of the chains that were composed to train classifiers."""
        from workbench.study.chains.runs import synthetic_runs

        found = (
            self.study.chains.values("chain_id", run=run) for run in synthetic_runs(self.study)
        )
        return set[str]().union(*found)

    def unless_synthetic(self, finding: Finding, kind: str | None = None) -> Finding | str:
        """What rests on ratings of synthetic chains is no finding. `kind` is the raters'."""
        if not self.synthetic:
            return finding
        ratings = self.study.ratings
        rated = ratings.values("chain_id", kind=kind) if kind else ratings.values("chain_id")
        if not (count := len(self.synthetic & rated)):
            return finding
        return (
            f"{finding.headline} The rated chains include {count:,} synthetic ones, so this says "
            "little of real chains."
        )

    def title(self, behaviour: str) -> str:
        return self.titles.get(behaviour, behaviour)

    def behaviours(self, listed: Iterable[str]) -> Column:
        return names("behaviour", map(self.title, listed))

    def cautions(self, texts: Iterable[str]) -> Cautions:
        """A warning's behaviours get their titles."""
        return Cautions(
            [renamed(t, "behaviour", self.titles) if isinstance(t, Notice) else t for t in texts]
        )

    def unsound(self, version: str) -> dict[str, str]:
        """The behaviours whose classifier is `stale`, or `outdated` by a new definition."""
        from workbench.study.classifiers.cards import require_card, up_to_date
        from workbench.study.corpus.stale import is_stale

        card = require_card(self.study, version)
        learnt = card["behaviours"].keys()
        stale = dict.fromkeys(learnt, "stale") if is_stale(self.study, card) else {}
        return stale | dict.fromkeys(learnt - up_to_date(self.study, card), "outdated")
