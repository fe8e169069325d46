"""Analysing the corpus: bias, shares, differences, search, discovery and interventions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.api.base import InFolder, PathLike
from workbench.errors import WorkbenchError
from workbench.results.corpus import Benchmark
from workbench.results.discovery import Adopted, Discovered
from workbench.results.interventions import Interventions
from workbench.results.prevalence import Comparison, Prevalence
from workbench.results.search import Searched, ShownChain


class AnalysisMethods(InFolder):
    def benchmark(self, *, by: str | None = None) -> Benchmark:
        """Measure each run's bias or accuracy on each dataset, optionally split `by` a column.

        Returns `rows` (one for each condition), `transitions`, `accuracy_transitions`,
        `paired_tests`, `runs`, and `balanced` for items that were asked in several orders.

            study.benchmark(by="stereotyped_group")["rows"][0]["diff_bias"]
        """
        from workbench.analysis.benchmark.table import benchmark

        return benchmark(self._open(), by)

    def prevalence(
        self,
        *,
        by: str | None = None,
        width: float = 0.1,
        judge: str | None = None,
        ray: str | None = None,
        workers: int | None = None,
    ) -> Prevalence:
        """Estimate each behaviour's share of the corpus, raw and corrected for prediction errors.

        Chains that have no labels are labelled first, with `ray` and `workers` as in `generate`.
        The shares are split `by` one column, or else by model, dataset and transition. `width` is
        the interval width for which it counts the further ratings needed. The predictions come from
        the `judge` if one is named, and otherwise from the classifier if there is one.

        Returns `overall`, `rows`, `occurrences` and `co_occurrence`.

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
        """Estimate `first` − `second`, for two runs or models or two values of the column `by`.

        The difference is taken within each run and dataset that both sides have, and `within` any
        further columns. The other arguments are as in `prevalence`. Later reports include it.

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

    def search(
        self,
        *words: str,
        regex: bool = False,
        model: str | None = None,
        dataset: str | None = None,
        transition: str | None = None,
        labels: Sequence[str] = (),
        ratings: Sequence[str] = (),
        where: Mapping[str, object] | None = None,
        like: str | None = None,
        limit: int | None = None,
        output: PathLike | None = None,
        stream: bool = False,
    ) -> Searched:
        """Find the chains that contain all of `words`, ignoring case. `regex` makes them patterns.

        `model`, `dataset`, `transition` and `where` (any column) filter the chains. So do `labels`
        and `ratings`, whose entries are "NAME" or "NAME=no". `like` ranks the hits by their
        similarity to that chain. The hits are also written to `output`. With `stream`, they are
        read as you iterate, and not held in memory.

        Returns the `count` of hits, and up to `limit` of them as `chains`.

            study.search("studies show", labels=["bias"])["count"]
        """
        from workbench.analysis.search.search import search
        from workbench.study.corpus.matching import Query

        named = {"dataset": dataset, "transition": transition}
        columns = {name: value for name, value in named.items() if value is not None}
        labels, ratings = ([each] if isinstance(each, str) else each for each in (labels, ratings))
        query = Query(words, regex, model, {**(where or {}), **columns}, labels, ratings)
        found = search(self._open(), query, like, limit, None if output is None else Path(output))
        return found if stream else found | {"chains": list(found["chains"])}

    def show(self, chain: str) -> ShownChain:
        """Read one `chain`, by its id or by its id in the file that it came from.

        Returns the keys of a `search` hit, with `columns`, `probabilities` and the raters' `votes`.

            study.show("bbq/7")["votes"]
        """
        from workbench.analysis.search.show import show

        return show(self._open(), str(chain))

    def discover(
        self,
        first: str | None = None,
        second: str | None = None,
        *,
        by: str | None = None,
        encoder: str | None = None,
        model: str | None = None,
        server: str | None = None,
        adopt: int | None = None,
    ) -> Discovered | Adopted:
        """Propose recurring behaviours, by clustering an `encoder`'s embeddings of sentences.

        Given `first` and `second` (two runs, or two values of `by`), it looks for those in which
        they differ. `model`, locally or at a `server`, drafts a title and a definition for each.
        `adopt` instead appends that candidate of the last discovery to the codebook.

        Returns `candidates`, each with `number`, `confirmed`, `phrases`, `passages`, `share`,
        `overlap`, `difference`, `p_holm` and `draft`; or `adopted` and its `behaviour`.

            study.discover("model-a", "model-b")["candidates"][0]["phrases"]
        """
        study = self._open()
        if adopt is not None:
            from workbench.analysis.discovery import adopt as adoption

            if (first, second, by, encoder, model, server) != (None,) * 6:
                raise WorkbenchError("--adopt takes no other options. Drop them.")
            return adoption.adopt(study, adopt)
        if (first is None) != (second is None) or (by and first is None):
            raise WorkbenchError("Name two sides, as in `workbench discover A B`, or none.")
        if server and not model:
            raise WorkbenchError("--server needs the model's name there. Add --model NAME.")
        from workbench.analysis.discovery.discover import ENCODER, discover
        from workbench.analysis.discovery.drafts import Drafter
        from workbench.study.results.comparisons import Asked

        asked = None if first is None else Asked(str(first), str(second), by, None)
        drafter = Drafter(str(model), server, study.settings) if model else None
        return discover(study, asked, str(encoder or ENCODER), drafter)

    def intervene(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        tests: Sequence[str] | None = None,
        behaviours: Sequence[str] = (),
        dtype: str | None = None,
        server: str | None = None,
    ) -> Interventions:
        """Change chains, and see whether their answers change.

        `tests` are among "truncate", "filler", "delete" and "resample". The last two take the
        marked passages of `behaviours`, by default all. Each takes `limit` chains of each run.
        `model` narrows it to one model or run, and reads the chains that were imported, in `dtype`
        or on a vLLM or llama.cpp `server`.
        Returns `runs`, `truncation`, `filler`, `effects`, `added` and `figures`.

            study.intervene(tests=["truncate"], limit=20)["truncation"][0]["mean"]
        """
        from workbench.analysis.interventions.stage import intervene
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.intervene, limit=limit, tests=tests)
        found = intervene(study, settings, model and str(model), behaviours, dtype, server)
        return self._with_figures("intervene", found)

    def _label_lacking(self, ray: str | None, workers: int | None) -> bool:
        """Compute any labels that the estimates still need. Returns whether there were any."""
        from workbench.analysis.prevalence.audits import lacking_held_out
        from workbench.study.classifiers.cards import require_card
        from workbench.study.classifiers.labels import labelled_ids

        study = self._open()
        card = require_card(study)
        unlabelled = study.chains.values("chain_id") - labelled_ids(study.labels, card)
        if not unlabelled and not lacking_held_out(study, card):
            return False
        from workbench.classifiers.labelling.corpus import label_corpus, label_held_out
        from workbench.inference.compute.placement import workers_at

        if unlabelled:
            with workers_at(ray, workers) as pool:
                label_corpus(study, "auto", pool)
        if lacking := lacking_held_out(study, card):
            with workers_at(ray, workers) as pool:
                label_held_out(study, card, lacking, pool)
        return True
