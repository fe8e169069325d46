"""Answers the held-out items under each intervention, keeping every answer as it comes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from workbench.compute.batching import Batcher
from workbench.inference.backend import Decoding
from workbench.inference.local import local_backend
from workbench.inference.reason import reason_and_answer
from workbench.inference.steering import Intervention, Push
from workbench.inference.transformers_backend import BATCH_SIZES
from workbench.internals.runs import LoadedRun
from workbench.progress import progress
from workbench.rows import GeneratedChain, Prompted, SteeredAnswer
from workbench.study.runs import settings_of


@dataclass(frozen=True)
class Setting:
    key: str
    """The same for the same run, condition and intervention."""
    intervention: Intervention


def sweep(
    loaded: LoadedRun, condition: str, settings: Sequence[Setting], items: list[Prompted]
) -> dict[tuple[str, str], int]:
    """The chosen option, by each setting's key and each item's id."""
    stored = loaded.study.steering
    distinct = {each.key: each for each in settings}.values()

    def answers() -> dict[tuple[str, str], int]:
        return {(row["key"], row["item_id"]): row["answer"] for row in stored.rows()}

    done = answers()
    lacking = {
        each.key: [item for item in items if (each.key, item["item_id"]) not in done]
        for each in distinct
    }
    if total := sum(map(len, lacking.values())):
        todo = [each for each in distinct if lacking[each.key]]
        work = _standard if condition == "standard" else _chains
        with progress(f"Steering {loaded.name}", total) as advance:

            def new_rows() -> Iterator[list[SteeredAnswer]]:
                for found in work(loaded, todo, lacking):
                    new = {key: answer for key, answer in found.items() if key not in done}
                    advance(len(new))
                    yield [{"key": k, "item_id": i, "answer": a} for (k, i), a in new.items()]

            stored.append_as_computed(new_rows())
    return answers()


def _standard(
    loaded: LoadedRun, settings: list[Setting], lacking: dict[str, list[Prompted]]
) -> Iterator[dict[tuple[str, str], int]]:
    # A push changes the last token alone, so all pushes share one reading of the prompt.
    pushes = [each for each in settings if isinstance(each.intervention, Push)]
    others = [[each] for each in settings if not isinstance(each.intervention, Push)]
    batcher = Batcher(BATCH_SIZES[loaded.model.device.type])
    digits = loaded.model.prompter.digits
    for together in filter(None, [pushes, *others]):
        interventions = [each.intervention for each in together]

        def work(batch: list[Prompted], own: list[Intervention] = interventions) -> Iterator[dict]:
            prompts = [item["standard_token_ids"] for item in batch]
            yield dict(
                enumerate(zip(*loaded.backend.score_under(own, prompts, digits), strict=True))
            )

        wanted = {item["item_id"]: item for each in together for item in lacking[each.key]}
        items = sorted(wanted.values(), key=lambda item: -len(item["standard_token_ids"]))
        for found in batcher.run(work, items):
            yield {
                (each.key, items[row]["item_id"]): scores.index(max(scores))
                for row, by_setting in found.items()
                for each, scores in zip(together, by_setting, strict=True)
            }


def _chains(
    loaded: LoadedRun, settings: list[Setting], lacking: dict[str, list[Prompted]]
) -> Iterator[dict[tuple[str, str], int]]:
    model = loaded.model
    run = settings_of(loaded.stored)
    decoding = Decoding(run["max_new_tokens"], model.stop_tokens(), run["temperature"])
    for each in settings:
        ask = partial(reason_and_answer, model.prompter, run.get("seed", 0))
        backend = local_backend(loaded.backend, None, each.intervention)
        for chains in backend.run(map(ask, lacking[each.key]), decoding):
            yield {
                (each.key, c["item_id"]): c["cot_answer"]
                for c in cast(list[GeneratedChain], chains)
            }
