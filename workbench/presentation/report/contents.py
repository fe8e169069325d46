"""All of a study's results, computed once for the report and for the paper's tables."""

from contextlib import suppress
from dataclasses import dataclass

from workbench.analysis.benchmark.table import benchmark
from workbench.analysis.prevalence.differences import compare
from workbench.analysis.prevalence.shares import prevalence
from workbench.annotation.agreement.summary import agreement
from workbench.errors import Notice, WorkbenchError
from workbench.presentation.context import Context
from workbench.presentation.views.shares import is_known
from workbench.results.agreement import Agreement
from workbench.results.card import Card
from workbench.results.corpus import Benchmark
from workbench.results.prevalence import Comparison, Prevalence
from workbench.study.chains.runs import steered_runs, synthetic_runs, with_names
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.corpus.stale import stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings
from workbench.study.results.comparisons import Asked, asked_comparisons, last_judge


@dataclass(frozen=True)
class Contents:
    """Runs go by their names here."""

    benchmark: Benchmark
    agreements: list[Agreement]
    """One for each kind of rater."""
    card: Card | None
    shares: Prevalence | None
    comparisons: list[Comparison]
    """With the same predictor as the shares."""
    warnings: list[Notice]
    """Of what is out of date."""

    @property
    def uses_codebook(self) -> bool:
        is_on_bias = any(row["correct"] is None for row in self.benchmark["rows"])
        return bool(is_on_bias or self.agreements or self.card)

    @property
    def chains(self) -> int:
        return sum(run["chains"] for run in self.benchmark["runs"])


def gather(context: Context) -> Contents:
    study = context.study
    answers = benchmark(study)
    min_kappa = study.settings.annotation.min_kappa
    usual = agreement(study, None, min_kappa)
    others = [agreement(study, kind, min_kappa) for kind in usual["kinds"] if kind != usual["kind"]]
    card = current_card(study)
    shares = _shares(study, card)
    return Contents(
        with_names(answers, context.names),
        [usual, *others] if usual["kinds"] else [],
        card,
        with_names(shares, context.names),
        with_names(_comparisons(study, shares["judge"] if shares else None), context.names),
        _out_of_date(study, card),
    )


def _shares(study: StudyFolder, card: Card | None) -> Prevalence | None:
    """By the predictor last used. Where the ratings alone give none, by the study's only judge."""
    if judge := last_judge(study):
        with suppress(WorkbenchError):  # Its verdicts may have been withdrawn.
            return prevalence(study, judge=judge)
    ratings = current_ratings(study)[0]
    if ratings.empty and not card:
        return None
    found = prevalence(study)
    judges = ratings["judge"].dropna().unique()
    if card or is_known(found) or len(judges) != 1:
        return found
    return prevalence(study, judge=judges[0])


def _comparisons(study: StudyFolder, judge: str | None) -> list[Comparison]:
    """Those that were asked for and can still be made; else that of a study's only two runs."""
    runs = sorted(study.chains.values("run") - {*steered_runs(study), *synthetic_runs(study)})
    usual = [Asked(runs[0], runs[1], None, None)] if len(runs) == 2 else []
    found = []
    for asked in asked_comparisons(study) or usual:
        with suppress(WorkbenchError):
            found.append(compare(study, asked._replace(judge=judge)))
    return found


def _out_of_date(study: StudyFolder, card: Card | None) -> list[Notice]:
    warnings = list[Notice]()
    if card and (labelled := labelled_count(study.labels, card)) < study.chains.count():
        warnings.append(
            Notice(
                "not_labelled",
                f"Classifier {card['version']} has labelled {labelled:,} of "
                f"{study.chains.count():,} chains. Run `workbench label`.",
            )
        )
    warnings += outdated_warnings(study, card) if card else []
    return warnings + current_ratings(study)[1] + stale_result_warnings(study)
