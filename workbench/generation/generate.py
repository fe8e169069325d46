"""Generates the standard answer, the chain and the CoT answer for the items that lack them."""

from collections.abc import Iterator
from itertools import chain as concatenate

from workbench.errors import Notice, WorkbenchError, listing
from workbench.generation.engines import Engine, Recipe, engine_for
from workbench.generation.job import RunJob
from workbench.generation.request import Placement, Request
from workbench.generation.runs import find_run, with_token_limit
from workbench.generation.steered import Steering, steering_from
from workbench.inference.compute.batching import release_memory
from workbench.inference.compute.overlap import ahead
from workbench.inference.language_model import LanguageModel
from workbench.inference.run_model import remember_folder, settings_to_load
from workbench.results.corpus import Generated, GeneratedRun
from workbench.rows import Chain, Prompted, RunSettings
from workbench.study.chains.items import items_to_ask
from workbench.study.chains.runs import CHAT, run_settings, settings_of
from workbench.study.corpus.quality import generation_warnings
from workbench.study.results.directions import save_direction
from workbench.study.settings import GenerateSettings, ModelSettings
from workbench.tasks import task_of

_JOBS_CHECKED = 8
_JOBS_TOKENISED_AHEAD = 1024


def generate(request: Request, steering: Steering | None, placement: Placement) -> Generated:
    study = request.study
    stored = settings_of(run) if (run := request.resumed()) else RunSettings()
    if "server" in stored and (stored["server"] == CHAT or not placement.server):
        flags = "--server URL" + " --chat" * (stored["server"] == CHAT)
        raise WorkbenchError(
            f"{request.model} was made on a server. To go on with it, add {flags}."
        )
    if "steering" in stored and not steering:
        steering = steering_from(study, stored["steering"], stored["strength"], False)
    settings = request.settings(steering.defaults if steering else None)
    runs = []
    with engine_for(study, settings.dtype, steering, placement) as engine:
        models = _models(request, steering)
        if len(models) > 1 and (placement.server or request.name):
            holder = "A server holds" if placement.server else "--name is for"
            raise WorkbenchError(f"{holder} one model. Name it with --model.")
        wanted, warnings = items_to_ask(study, settings, request.prompt().orders)
        with study.writing():
            for each in models:
                model = _load(request, each, engine.dtype)
                summary, own = _complete_run(request, model, settings, steering, engine, wanted)
                runs.append(summary)
                warnings += own
                release_memory()
    return {"runs": runs, "warnings": warnings}


def _models(request: Request, steering: Steering | None) -> list[ModelSettings]:
    study = request.study
    if run := request.resumed():
        return [settings_to_load(study, run, None)]
    if steering:
        return [steering.own_model(study, request.model)]
    if request.model is not None:
        listed = [each for each in study.settings.models if each.id == request.model]
        return listed or [ModelSettings(id=request.model)]
    if not study.settings.models:
        raise WorkbenchError("No model is named. Add --model NAME, or [[models]] in study.toml.")
    return list(study.settings.models)


def _load(request: Request, chosen: ModelSettings, dtype: str) -> LanguageModel:
    """Unless prompt.thinking says otherwise, a model that a study asked with the cue keeps it."""
    prompt = request.prompt()
    model = LanguageModel(chosen, prompt, dtype)
    earlier = [
        each.get("thinking")
        for each in run_settings(request.study).values()
        if each.get("revision") == model.checkpoint.revision
    ]
    if prompt.thinking is None and model.prompter.thinks and None in earlier and not any(earlier):
        return LanguageModel(chosen, prompt.model_copy(update={"thinking": False}), dtype)
    return model


def _complete_run(
    request: Request,
    model: LanguageModel,
    settings: GenerateSettings,
    steering: Steering | None,
    engine: Engine,
    wanted: list[Prompted],
) -> tuple[GeneratedRun, list[Notice]]:
    study = request.study
    prompter = model.prompter
    engine.require_fit(model, wanted[:_JOBS_CHECKED])
    if steering and steering.held_out:
        wanted = steering.held_out_of(study, wanted)
    positions = min(model.context_length, engine.context_length)
    settings = with_token_limit(settings, prompter.thinks, positions)
    recipe = Recipe(settings, study.settings.seed, steering)
    is_switched = prompter.thinks or (prompter.template and prompter.template.has_switch)
    prompt = prompter.settings.model_copy(
        update={"thinking": prompter.thinks if is_switched else None}
    )
    of_weights = RunSettings(
        revision=model.checkpoint.revision, dtype=model.dtype, chat_template=prompter.uses_template
    )
    run, warnings = find_run(
        study, model.checkpoint.name, prompt, settings, of_weights | engine.run_settings
    )
    room = positions - recipe.max_new_tokens
    too_long: list[Prompted] = []

    def write(lacking: list[Prompted]) -> Iterator[list[Chain]]:
        jobs = ahead(_tokenised(model, lacking, room, too_long), _JOBS_TOKENISED_AHEAD)
        if first := next(jobs, None):
            yield from engine.chains(recipe, model, concatenate([first], jobs))

    def remember() -> None:
        remember_folder(study, model)
        if steering:
            save_direction(study, steering.direction)

    summary = RunJob(study, run, request.name, engine.device, wanted).complete(write, remember)
    if too_long:
        text = (
            "{count:,} [chain was|chains were] not generated: prompt and chain would pass the "
            "model's {positions:,} positions. Lower --max-new-tokens. Items: {items}."
        )
        warnings.append(
            Notice(
                "too_long",
                text,
                count=len(too_long),
                positions=positions,
                items=listing(dict.fromkeys(job["item_id"] for job in too_long), 5),
            )
        )
    return summary, warnings + generation_warnings(study, run["run"])


def _tokenised(
    model: LanguageModel, jobs: list[Prompted], room: float, too_long: list[Prompted]
) -> Iterator[Prompted]:
    for job in jobs:
        if len(prompt := model.prompter.cot(job)) > room - model.prompter.room_for_answer(
            task_of(job)
        ):
            too_long.append(job)
        else:
            yield job | {
                "prompt_token_ids": prompt,
                "standard_token_ids": model.prompter.standard(job),
            }
