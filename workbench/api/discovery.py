"""Finding behaviours that the codebook does not have."""

from workbench.api.base import InFolder
from workbench.errors import WorkbenchError
from workbench.results.discovery import Adopted, Discovered


class DiscoveryMethods(InFolder):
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
        """Propose things that chains do again and again, from an `encoder`'s view of sentences.

        With `first` and `second`, two runs or two values of `by`, those in which they differ.
        `model`, here or at a `server`, drafts a title and a definition for each. `adopt` instead
        appends the last discovery's candidate of that number to the codebook.
        Returns `candidates`, each with `number`, `confirmed`, `phrases`, `passages`, `share`,
        `overlap`, `difference`, `p_holm` and `draft`; or the `adopted` one's `behaviour`.

            study.discover("model-a", "model-b")["candidates"][0]["phrases"]
        """
        study = self._open()
        if adopt is not None:
            from workbench.analysis.discovery import adopt as adoption

            if (first, second, by, encoder, model, server) != (None,) * 6:
                raise WorkbenchError("--adopt takes a candidate as it is. Drop the other options.")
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
