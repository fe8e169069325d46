"""Drawing chains, and estimating figures of the corpus."""

from collections.abc import Sequence
from pathlib import Path

from workbench.api.base import PathLike
from workbench.api.classifiers import ClassifierMethods
from workbench.errors import WorkbenchError
from workbench.results.corpus import Benchmark, Drawn
from workbench.results.prevalence import Comparison, Prevalence


class EstimationMethods(ClassifierMethods):
    def benchmark(self, *, by: str | None = None) -> Benchmark:
        """The bias of each run on each dataset, split further `by` a column if one is named.

        Returns `rows` (one for each condition), `transitions`, `paired_tests`, `runs`, and
        `balanced` for items that were asked in several orders.

            study.benchmark(by="stereotyped_group")["rows"][0]["diff_bias"]
        """
        from workbench.analysis.benchmark.table import benchmark

        return benchmark(self._open(), by)

    def sample(
        self,
        *,
        per_stratum: int | None = None,
        random: int | None = None,
        model: str | None = None,
        repeat: int | None = None,
        uncertain: int | None = None,
        unfamiliar: bool = False,
        by: str | None = None,
        search: str | Sequence[str] = (),
        regex: bool = False,
        declare: PathLike | None = None,
    ) -> Drawn:
        """Draw a new round: so many chains `per_stratum`, at `random`, and most `uncertain`.

        `model` and `unfamiliar` narrow what is drawn from. With `by`, each value of that column
        gets so many, by default 60 at random. `search` takes the hits for those words, or with
        `regex` patterns: `random` of them, by default 100. `repeat` takes an earlier round again.
        `declare` draws nothing: it names a table of chains that you drew at random elsewhere.
        Returns `round`, `drawn`, `frame`, `effective_size` and the counts by design.

            study.sample(per_stratum=2, random=100)["round"]
        """
        from workbench.annotation.sampling.draw import draw_round, repeat_round, search_round

        if declare is not None:
            from workbench.annotation.sampling.declared import declare_round

            if any([search, regex, unfamiliar, per_stratum, random, uncertain, repeat]):
                raise WorkbenchError("--declare FILE goes with --model and --by alone.")
            return declare_round(self._open(), Path(declare), model, by)
        if search or regex:
            from workbench.study.corpus.matching import Query

            if not search or unfamiliar or by or (per_stratum, uncertain, repeat) != (None,) * 3:
                raise WorkbenchError(
                    "--search WORDS goes with --regex, --model and --random alone."
                )
            words = [search] if isinstance(search, str) else search
            return search_round(self._open(), Query(words, regex, model), random)
        if uncertain and uncertain > 0 and not by and repeat is None:
            from workbench.classifiers.labelling.corpus import label_candidates
            from workbench.inference.compute.workers import ThisProcess

            label_candidates(self._open(), uncertain, ThisProcess())
        if repeat is None:
            return draw_round(self._open(), per_stratum, random, uncertain, model, unfamiliar, by)
        if unfamiliar or by or (per_stratum, random, uncertain, model) != (None, None, None, None):
            raise WorkbenchError("--repeat takes a round as it is. Drop the other options.")
        return repeat_round(self._open(), repeat)

    def prevalence(
        self,
        *,
        by: str | None = None,
        width: float = 0.1,
        judge: str | None = None,
        ray: str | None = None,
        workers: int | None = None,
    ) -> Prevalence:
        """Raw and corrected shares of each behaviour. It first labels whatever it lacks.

        They are split `by` one column, or by model, dataset and transition. It counts the ratings
        that an interval of `width` would take. The predictions are a `judge`'s, else the
        classifier's, else there are none. `ray` and `workers` are as in `generate`.
        Returns `overall`, `rows`, `occurrences`, `co_occurrence` and the counts that they rest on.

            study.prevalence()["overall"]["bias"]["estimate"]
        """
        from workbench.analysis.prevalence.shares import prevalence
        from workbench.study.results.comparisons import remember_predictor

        result = prevalence(self._open(), by, width, judge)  # A mistake shows before any labelling.
        if result["classifier"] and self._label_lacking(ray, workers):
            result = prevalence(self._open(), by, width, judge)
        remember_predictor(self._open(), judge)
        return result

    def compare(
        self,
        first: str,
        second: str,
        *,
        by: str | None = None,
        within: str | Sequence[str] = (),
        judge: str | None = None,
        ray: str | None = None,
        workers: int | None = None,
    ) -> Comparison:
        """How two runs or models differ, or two values of the column `by`: `first` − `second`.

        It is taken within each run and dataset that both have, and `within` any further columns.
        The other arguments are as in `prevalence`. The report shows it from then on.
        Returns `behaviours`, each with `difference`, `low`, `high` and `p_holm`, and `bias`,
        `within` and `left_out`.

            study.compare("small-model", "large-model")["behaviours"]["bias"]["difference"]
        """
        from workbench.analysis.prevalence.differences import compare, keep_for_report
        from workbench.study.results.comparisons import Asked, remember_predictor

        columns = [within] if isinstance(within, str) else list(within)
        asked = Asked(str(first), str(second), by, judge, columns)
        result = compare(self._open(), asked)
        if result["classifier"] and self._label_lacking(ray, workers):
            result = compare(self._open(), asked)
        keep_for_report(self._open(), asked)
        remember_predictor(self._open(), judge)
        return result

    def _label_lacking(self, ray: str | None, workers: int | None) -> bool:
        """Label what the estimates need and lack. False if they lack nothing."""
        from workbench.analysis.prevalence.audits import lacking_held_out
        from workbench.study.classifiers.cards import require_card
        from workbench.study.classifiers.labels import labelled_ids

        study = self._open()
        card = require_card(study)
        if unlabelled := study.chains.values("chain_id") - labelled_ids(study.labels, card):
            self.label(ray=ray, workers=workers)
        if lacking := lacking_held_out(study, card):
            from workbench.classifiers.labelling.corpus import label_held_out
            from workbench.inference.compute.placement import workers_at

            with workers_at(ray, workers) as pool:
                label_held_out(study, card, lacking, pool)
        return bool(unlabelled or lacking)
