"""All of a study's figures, gathered once for the report and for the paper's tables."""

from dataclasses import dataclass

from workbench.results.agreement import Agreement
from workbench.results.card import Card
from workbench.results.corpus import Benchmark, BiasRow
from workbench.results.internals import RunAttention, RunProbes, RunSteering
from workbench.results.prevalence import Comparison, Prevalence
from workbench.study.cards import current_card, learnt_definitions, up_to_date
from workbench.study.corpus.quality import quality_flags
from workbench.study.corpus.stale import is_stale, stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings import current_ratings
from workbench.study.results import ATTENTION, PROBES, STEERING
from workbench.study.run_names import run_names, with_names
from workbench.study.runs import steered_runs


@dataclass(frozen=True)
class Figures:
    """Runs go by their names here."""

    benchmark: Benchmark
    agreements: list[Agreement]
    card: Card | None
    shares: Prevalence | None
    """None until a chain is labelled, or without a classifier until one is rated."""
    comparisons: list[Comparison]
    label_warnings: list[str]
    attention: list[RunAttention]
    probes: list[RunProbes]
    steering: list[RunSteering]
    titles: dict[str, str]
    chains: int
    steered: list[str]
    unsound: dict[str, str]
    """The behaviours whose classifier is `stale`, or `outdated` by a new definition."""
    definitions: dict[str, str]
    """Those that the classifier learnt."""
    stale_warnings: list[str]
    """Of ratings that are left out, and of saved results."""

    @property
    def warnings(self) -> list[str]:
        of_agreement = (
            warning
            for each in self.agreements
            for warning in each["warnings"]
            if each["mean_kappa"] is not None
        )
        return list(dict.fromkeys([*self.label_warnings, *self.stale_warnings, *of_agreement]))

    def flags(self, row: BiasRow) -> list[str]:
        """What to bear in mind of one row of the bias table, in a few words each."""
        runs = {run["run"]: run for run in self.benchmark["runs"]}
        return quality_flags(runs[row["run"]], row)


def gather_figures(
    study: StudyFolder,
    benchmark: Benchmark,
    agreements: list[Agreement],
    prevalence: Prevalence | None,
    comparisons: list[Comparison],
) -> Figures:
    card = current_card(study)
    chains = sum(run["chains"] for run in benchmark["runs"])
    labelled = prevalence["labelled"] if prevalence else 0
    shares = prevalence if labelled or not card else None
    warnings = shares["warnings"] if shares else outdated_warnings(study, card) if card else []
    if card and labelled < chains:
        warnings = [
            f"Classifier {card['version']} has labelled {labelled:,} of {chains:,} chains, and "
            "the behaviour shares cover those alone. Run `workbench label`.",
            *warnings,
        ]
    titles = {name: name for name in (card["behaviours"] if card else ())}
    titles |= {behaviour.name: behaviour.title for behaviour in study.codebook.behaviours}
    names = run_names(study.path)
    return Figures(
        with_names(benchmark, names),
        agreements,
        card,
        with_names(shares, names),
        with_names(comparisons, names),
        warnings,
        with_names(ATTENTION.load(study), names),
        with_names(PROBES.load(study), names),
        with_names(STEERING.load(study), names),
        titles,
        chains,
        [names.get(run, run) for run in steered_runs(study)],
        _unsound(study, card) if card else {},
        learnt_definitions(study, card) if card else {},
        current_ratings(study)[1] + stale_result_warnings(study),
    )


def _unsound(study: StudyFolder, card: Card) -> dict[str, str]:
    stale = dict.fromkeys(card["behaviours"], "stale") if is_stale(study, card) else {}
    return stale | dict.fromkeys(card["behaviours"].keys() - up_to_date(study, card), "outdated")
