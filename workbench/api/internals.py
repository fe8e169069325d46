"""Looking inside the model."""

from collections.abc import Sequence

from workbench.api.base import InFolder
from workbench.results.internals import ByRun, Contrast, RunAttention, RunProbes, RunSteering


class InternalsMethods(InFolder):
    def attention(
        self, *, model: str | None = None, limit: int | None = None, chain: str | None = None
    ) -> ByRun[RunAttention]:
        """Compute the Stereotype Attention Score of every prompt, layer and head.

        `model` restricts it to one model or run, and `limit` to each run's first chains. `chain` is
        the id of the chain to show token by token.

        Returns `figures`, and `runs`, each with its `cells` and `token_view`.

            study.attention(limit=100)["runs"][0]["cells"][0]["heads"]
        """
        from workbench.internals.attention import attention
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.internals, limit=limit)
        return self._with_figures(
            "attention", attention(study, model and str(model), settings, chain)
        )

    def probe(
        self, *, model: str | None = None, limit: int | None = None, all_layers: bool | None = None
    ) -> ByRun[RunProbes]:
        """Predict the answer type from hidden states, at the paper's four layers or `all_layers`.

        `model` and `limit` are as in `attention`.

        Returns `figures`, and `runs`, each with `rows`.

            study.probe()["runs"][0]["rows"][0]["fidelity_accuracy"]
        """
        from workbench.internals.probe import probe
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.internals, limit=limit, all_layers=all_layers)
        return self._with_figures("probe", probe(study, model and str(model), settings))

    def steer(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        condition: str | None = None,
        layer: int | None = None,
        strengths: Sequence[float] | None = None,
    ) -> ByRun[RunSteering]:
        """Add a direction at `layer` in several `strengths`, and scale heads, on held-out groups.

        `condition` is "standard" or "cot". `model` and `limit` are as in `attention`.

        Returns `figures`, and `runs`, each with its `direction`, `heads` and `rows`.

            study.steer(strengths=[-2, 2])["runs"][0]["direction"]
        """
        from workbench.internals.steer import steer
        from workbench.study.settings import override

        study = self._open()
        internals = override(study.settings.internals, limit=limit)
        settings = override(
            study.settings.steer, condition=condition, layer=layer, strengths=strengths
        )
        return self._with_figures("steer", steer(study, model and str(model), internals, settings))

    def contrast(self) -> Contrast:
        """Compare SAS, probes and steering between chains with and without each behaviour.

        Returns `rows`, `steering`, `classifier` and `trained_on`.

            study.contrast()["rows"][0]["p_holm"]
        """
        from workbench.internals.contrast import contrast_and_save

        return contrast_and_save(self._open())
