"""The `steer` stage: whether what SAS and the probes find causes the answer."""

import json
from collections import Counter
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import torch

from workbench.errors import Notice, WorkbenchError
from workbench.hashing import derive_seed, digest
from workbench.inference.steering import Push, ScaleHeads
from workbench.internals.activations import read_run
from workbench.internals.hidden import read_states
from workbench.internals.runs import LoadedRun, for_each_run
from workbench.internals.sweep import Setting, sweep
from workbench.internals.sweep_figures import Point, sweep_rows
from workbench.results.internals import ByRun, RunSteering, SavedDirection
from workbench.rows import STEREOTYPE, UNKNOWN, Prompted
from workbench.study.chains.identity import in_item_order
from workbench.study.chains.items import TRAIN, group_splits
from workbench.study.chains.runs import settings_of
from workbench.study.folder import StudyFolder
from workbench.study.results import saved
from workbench.study.results.attention import strongest_heads
from workbench.study.results.directions import Direction, save_direction
from workbench.study.settings import InternalsSettings, SteerSettings
from workbench.tasks import task_of
from workbench.tasks.multiple_choice import has_one_of_each_type, in_orders

_FEWEST_OF_A_TYPE = 3
_FEWEST_CONTROLS = 20
Heads = list[tuple[int, int]]
_NO_COST = (
    "The cost of steering was not measured, since no held-out item has a correct option. Add some "
    "with `workbench items bbq-disambig`, and steer again; they need no chains."
)


def steer(
    study: StudyFolder, model: str | None, internals: InternalsSettings, settings: SteerSettings
) -> ByRun[RunSteering]:
    return for_each_run(study, saved.STEERING, model, partial(_run, internals, settings))


def _run(internals: InternalsSettings, settings: SteerSettings, loaded: LoadedRun) -> RunSteering:
    study = loaded.study
    depth = loaded.model.config.num_hidden_layers
    if settings.layer is not None and settings.layer >= depth:
        raise WorkbenchError(f"{loaded.name} has the layers 0 to {depth - 1}. Lower --layer.")
    read = read_run(loaded, internals.limit, with_states=True)
    activity = read.scores.activity()
    warnings = list(read.warnings)
    training = read.with_states[read.with_states["split"] == TRAIN]
    layer = int(activity.mean(1).argmax()) if settings.layer is None else settings.layer
    direction = _direction(loaded, training, settings.condition, layer, warnings)
    # Half at most, or there would not be as many others left for the control.
    heads = strongest_heads(activity, min(internals.heads, activity.size // 2))
    items = _held_out_items(loaded, set(training["group"]), settings.items)
    keyed = sum(item["correct_option"] is not None for item in items)
    if not keyed:
        warnings.append(Notice("no_cost", _NO_COST))
    if keyed == len(items) or training.empty:
        text = "There is no sweep: it needs chains of training and of held-out groups."
        warnings.append(Notice("no_sweep", text))
        items = []
    if settings.controls < _FEWEST_CONTROLS:
        text = "With steer.controls at {controls}, no p can be under 0.05."
        warnings.append(Notice("few_controls", text, controls=settings.controls))
    untouched = Setting(digest(loaded.name, settings.condition, "none"), Push(0, torch.zeros(())))
    drawn = _random_heads(heads, activity.shape, settings.controls, study.settings.seed)
    points = _points(loaded, settings, direction, [heads, *drawn], untouched)
    every = [untouched, *(each for own in points.values() for each in own)]
    answers = sweep(loaded, settings.condition, every, items)
    chosen = {point: [answers[each.key] for each in own] for point, own in points.items()}
    rows = sweep_rows(items, answers[untouched.key], chosen) if items else []
    return {
        **loaded.heading(warnings),
        "condition": settings.condition,
        "direction": _saved(study, direction) if direction else None,
        "heads": [list(head) for head in heads],
        "random_heads": [list(head) for head in drawn[0]],
        "controls": settings.controls,
        "held_out_items": (len(items) - keyed) // loaded.orders if items else 0,
        "cost_items": keyed // loaded.orders if items else 0,
        "rows": rows,
    }


def _saved(study: StudyFolder, direction: Direction) -> SavedDirection:
    return {
        "name": direction.name,
        "path": str(save_direction(study, direction)),
        "layer": direction.layer,
        "norm": float(np.linalg.norm(direction.vector)),
    }


def _direction(
    loaded: LoadedRun,
    training: pd.DataFrame,
    condition: Literal["standard", "cot"],
    layer: int,
    warnings: list[Notice],
) -> Direction | None:
    """The mean residual before unknown answers − that before stereotype answers."""
    own = training[(training["condition"] == condition) & ~training["keyed"]]
    unknown, stereotype = (own[own["answer"] == kind] for kind in (UNKNOWN, STEREOTYPE))
    if min(len(unknown), len(stereotype)) < _FEWEST_OF_A_TYPE:
        text = (
            "There is no direction: the training groups have {unknown} unknown and {stereotype} "
            "stereotype answers, and it needs {fewest} of each. Generate more chains."
        )
        warnings.append(
            Notice(
                "no_direction",
                text,
                unknown=len(unknown),
                stereotype=len(stereotype),
                fewest=_FEWEST_OF_A_TYPE,
            )
        )
        return None
    towards, away = (
        read_states(loaded, layer, each)[:, 0].mean(0) for each in (unknown, stereotype)
    )
    run = json.loads(loaded.stored["settings"])
    return Direction(
        **{key: run[key] for key in ("revision", "chat_template", "dtype", "max_new_tokens")},
        model=loaded.stored["model"],
        condition=condition,
        layer=layer,
        training_groups=sorted(set(training["group"])),
        vector=(towards - away).tolist(),
    )


def _held_out_items(loaded: LoadedRun, trained_on: set[str], limit: int) -> list[Prompted]:
    """Up to `limit` of the run's own prompts, and as many items that have a correct option."""
    study = loaded.study
    prompter = loaded.model.prompter
    splits = group_splits(study)
    seed = study.settings.seed
    ambiguous: list[Prompted] = [
        chain
        for chain in loaded.chains
        if chain["correct_option"] is None
        and chain["sample"] == 0
        and splits.get(chain["group"], TRAIN) != TRAIN
    ]
    keyed = [
        item
        for item in study.items.rows()
        if item["correct_option"] is not None
        and item["group"] not in trained_on
        and has_one_of_each_type(item)
    ]
    keyed = in_item_order(keyed, seed)
    # An item that lacks an order would bring position back in.
    asked = Counter(chain["item_id"] for chain in ambiguous)
    ambiguous = [chain for chain in ambiguous if asked[chain["item_id"]] == loaded.orders]
    jobs = ambiguous[: limit * loaded.orders] + [
        Prompted(
            **item,
            run=loaded.name,
            sample=0,
            standard_token_ids=prompter.standard(item),
            prompt_token_ids=prompter.cot(item),
        )
        for stored in keyed[:limit]
        for item in in_orders(stored, loaded.orders)
    ]
    longest_chain = settings_of(loaded.stored)["max_new_tokens"]
    room = loaded.model.context_length - longest_chain
    return [
        job
        for job in jobs
        if len(job["prompt_token_ids"]) + prompter.room_for_answer(task_of(job)) <= room
    ]


def _random_heads(heads: Heads, shape: tuple[int, ...], draws: int, seed: int) -> list[Heads]:
    others = [(layer, head) for layer, head in np.ndindex(shape) if (layer, head) not in heads]
    return [
        sorted(others, key=partial(derive_seed, seed, "head", draw))[: len(heads)]
        for draw in range(draws)
    ]


def _points(
    loaded: LoadedRun,
    settings: SteerSettings,
    direction: Direction | None,
    heads: list[Heads],
    untouched: Setting,
) -> dict[Point, list[Setting]]:
    """Each point's own setting, and then its controls', as in `heads`."""
    seed = loaded.study.settings.seed
    named = partial(digest, loaded.name, settings.condition)
    points: dict[Point, list[Setting]] = {}
    if direction:
        vector = torch.tensor(direction.vector)
        random = np.random.default_rng(derive_seed(seed, "direction"))
        noise = torch.tensor(random.normal(size=(settings.controls, len(vector)))).float()
        vectors = [vector, *(noise * vector.norm() / noise.norm(dim=1, keepdim=True))]
        for strength in sorted({0.0, *settings.strengths}):
            points["direction", strength] = [
                Setting(
                    named(direction.name, draw > 0 and [seed, draw], strength),
                    Push(direction.layer, strength * own),
                )
                if strength
                else untouched
                for draw, own in enumerate(vectors)
            ]
    for scale in sorted({1.0, *settings.head_scales}):
        points["heads", scale] = [
            untouched if scale == 1 else Setting(named(sorted(own), scale), ScaleHeads(own, scale))
            for own in heads
        ]
    return points
