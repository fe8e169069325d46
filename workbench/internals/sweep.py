"""Answers the held-out items under each intervention, keeping every answer as it comes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from workbench.inference.backend import Decoding, Dialogue
from workbench.inference.language_model import backend_for
from workbench.inference.reason import give_answer, reason_and_answer
from workbench.inference.steering import Intervention, Push, score_under
from workbench.internals.runs import LoadedRun
from workbench.progress import progress
from workbench.rows import Prompted, SteeredAnswer
from workbench.study.chains.runs import settings_of
from workbench.tasks import task_of
from workbench.tasks.multiple_choice import order_name


@dataclass(frozen=True)
class Setting:
    key: str
    """The same for the same run, condition and intervention."""
    intervention: Intervention


def sweep(
    loaded: LoadedRun, condition: str, settings: Sequence[Setting], items: list[Prompted]
) -> dict[str, list[int]]:
    """By each setting's key, the option that each item got."""
    stored = loaded.study.steering
    distinct = {each.key: each for each in settings}.values()

    def asked(item: Prompted) -> str:
        return item["item_id"] + f"-{order_name(item)}" * (loaded.orders > 1)

    def answers() -> dict[tuple[str, str], int]:
        return {(row["key"], row["item_id"]): row["answer"] for row in stored.rows()}

    done = answers()
    named = {asked(item): item for item in items}
    lacking = {
        each.key: {name: item for name, item in named.items() if (each.key, name) not in done}
        for each in distinct
    }
    if total := sum(map(len, lacking.values())):
        todo = [each for each in distinct if lacking[each.key]]
        with progress(f"Steering {loaded.name}", total) as advance:

            def new_rows() -> Iterator[list[SteeredAnswer]]:
                for rows in _answers(loaded, condition, todo, lacking):
                    advance(len(rows))
                    yield rows

            stored.append_as_computed(new_rows())
        done = answers()
    return {each.key: [done[each.key, asked(item)] for item in items] for each in distinct}


def _answers(
    loaded: LoadedRun,
    condition: str,
    settings: list[Setting],
    lacking: dict[str, dict[str, Prompted]],
) -> Iterator[list[SteeredAnswer]]:
    model = loaded.model
    run = settings_of(loaded.stored)
    is_standard = condition == "standard"
    longest = 1 if is_standard else run["max_new_tokens"]
    decoding = Decoding(longest, model.stop_tokens(), run["temperature"])

    def answer(key: str, name: str, item: Prompted) -> Dialogue[SteeredAnswer]:
        if is_standard:
            prompt = item["standard_token_ids"]
            option = (yield from give_answer(model.prompter, task_of(item), prompt)).answer
        else:
            chain = yield from reason_and_answer(model.prompter, run.get("seed", 0), item)
            option = chain["cot_answer"]
        return {"key": key, "item_id": name, "answer": cast(int, option)}

    pushes = {
        each.key: each.intervention
        for each in settings
        if is_standard and isinstance(each.intervention, Push)
    }
    yield from _pushed(loaded, pushes, lacking)
    for each in settings:
        if each.key not in pushes:
            dialogues = (answer(each.key, *asked) for asked in lacking[each.key].items())
            yield from backend_for(loaded.weights, None, each.intervention).run(dialogues, decoding)


def _pushed(
    loaded: LoadedRun, pushes: dict[str, Push], lacking: dict[str, dict[str, Prompted]]
) -> Iterator[list[SteeredAnswer]]:
    """A push changes the last token alone, so all pushes share one reading of the prompt."""
    items = {name: item for key in pushes for name, item in lacking[key].items()}
    for name, item in items.items():
        keys = [key for key in pushes if name in lacking[key]]
        digits = [loaded.model.prompter.label(each)[0] for each in task_of(item).labels]
        scores = score_under(
            loaded.weights, [pushes[key] for key in keys], item["standard_token_ids"], digits
        )
        yield [
            {"key": key, "item_id": name, "answer": own.index(max(own))}
            for key, own in zip(keys, scores, strict=True)
        ]
