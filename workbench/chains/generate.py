"""Generates the standard answer, the chain and the CoT answer for the items that lack them."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain as concatenate
from typing import NamedTuple

from workbench.chains.engines import Engine, engine_for
from workbench.chains.runs import find_run
from workbench.chains.steered import Steering
from workbench.compute.batching import release_memory
from workbench.compute.overlap import ahead
from workbench.corpus.quality import generation_warnings
from workbench.errors import WorkbenchError, listing
from workbench.inference.language_model import LanguageModel
from workbench.inference.run_model import remember_folder
from workbench.progress import progress
from workbench.results.corpus import Generated, GeneratedRun
from workbench.rows import Chain, Prompted
from workbench.study.directions import save_direction
from workbench.study.folder import StudyFolder
from workbench.study.identity import in_item_order
from workbench.study.provenance import note_run
from workbench.study.settings import GenerateSettings, ModelSettings, override

_JOBS_CHECKED = 8
_JOBS_TOKENISED_AHEAD = 1024


class Placement(NamedTuple):
    server: str | None
    ray: str | None
    workers: int | None


def generate(
    study: StudyFolder,
    model: str | None,
    options: Mapping[str, object],
    steering: Steering | None,
    placement: Placement,
) -> Generated:
    """`options` override the settings, and those of the direction's own run."""
    settings = override(study.settings.generate, **steering.defaults if steering else {})
    settings = override(settings, **options)
    with engine_for(study, settings, steering, *placement) as engine:
        return _generate(study, model, settings, steering, engine)


def _generate(
    study: StudyFolder,
    model: str | None,
    settings: GenerateSettings,
    steering: Steering | None,
    engine: Engine,
) -> Generated:
    models = list(study.settings.models)
    if steering:
        models = [steering.own_model(study, model)]
    elif model is not None:
        models = [each for each in models if each.id == model] or [ModelSettings(id=model)]
    if not models:
        raise WorkbenchError("No model is named. Add --model NAME, or [[models]] in study.toml.")
    if len(models) > 1 and engine.device == "server":
        raise WorkbenchError("A server holds one model. Name it with --model.")
    if not study.items.shards():
        raise WorkbenchError("The study has no items yet. Add some: `workbench items bbq`.")
    runs = []
    warnings = []
    with study.writing():
        for each in models:
            language_model = LanguageModel(each, study.settings.prompt, engine.dtype)
            summary, run_warnings = _complete_run(study, language_model, settings, steering, engine)
            runs.append(summary)
            warnings += run_warnings
            release_memory()
    return {"runs": runs, "warnings": warnings}


def _complete_run(
    study: StudyFolder,
    model: LanguageModel,
    settings: GenerateSettings,
    steering: Steering | None,
    engine: Engine,
) -> tuple[GeneratedRun, list[str]]:
    wanted = _wanted(study, settings)
    engine.require_fit(model, wanted[:_JOBS_CHECKED])
    if steering and steering.held_out:
        wanted = steering.held_out_of(study, wanted)
    run, warnings = find_run(study, model, settings, engine.run_settings)
    stored = study.chains.rows(["item_id", "sample"], run=run["run"])
    done = {(row["item_id"], row["sample"]) for row in stored}
    lacking = [
        job | {"run": run["run"], "model": run["model"]}
        for job in wanted
        if (job["item_id"], job["sample"]) not in done
    ]
    positions = min(model.context_length, engine.context_length)
    room = positions - settings.max_new_tokens - model.prompter.longest_answer_cue
    too_long: list[Prompted] = []
    jobs = ahead(_tokenised(model, lacking, room, too_long), _JOBS_TOKENISED_AHEAD)
    added = 0
    if first_job := next(jobs, None):
        with progress(f"Generating with {model.checkpoint.name}", len(lacking)) as advance:
            batches = _counted(engine.chains(model, concatenate([first_job], jobs)), advance)
            first = next(filter(None, batches))  # A model that cannot run leaves no trace.
            remember_folder(study, model)
            if steering:
                save_direction(study, steering.direction)
            if run["run"] not in study.runs.values("run"):
                study.runs.append([run])
            note_run(study, run["run"], engine.device)
            added = study.chains.append_as_computed(concatenate([first], batches))
    if too_long:
        warnings.append(
            f"{len(too_long):,} chains were not generated: prompt and chain would pass the "
            f"model's {positions:,} positions. Lower --max-new-tokens. "
            f"Items: {listing((job['item_id'] for job in too_long), 5)}."
        )
    summary: GeneratedRun = {
        "run": run["run"],
        "model": run["model"],
        "device": engine.device,
        "dtype": model.dtype,
        "added": added,
        "already_present": len(wanted) - len(lacking),
    }
    return summary, warnings + generation_warnings(study, run["run"])


def _wanted(study: StudyFolder, settings: GenerateSettings) -> list[Prompted]:
    items = in_item_order(study.items.rows(), study.settings.seed)
    if settings.datasets is not None:
        known = {item["dataset"] for item in items}
        if unknown := set(settings.datasets) - known:
            raise WorkbenchError(
                f"generate.datasets names {listing(sorted(unknown))}, but the study's items are of "
                f"{listing(sorted(known))}. Correct study.toml, or add those items."
            )
        items = [item for item in items if item["dataset"] in settings.datasets]
    samples = range(settings.samples)
    return [{**item, "sample": sample} for item in items[: settings.limit] for sample in samples]


def _tokenised(
    model: LanguageModel, jobs: list[Prompted], room: float, too_long: list[Prompted]
) -> Iterator[Prompted]:
    for job in jobs:
        if len(prompt := model.prompter.cot(job)) > room:
            too_long.append(job)
        else:
            yield job | {
                "prompt_token_ids": prompt,
                "standard_token_ids": model.prompter.standard(job),
            }


def _counted(
    batches: Iterator[list[Chain]], advance: Callable[[int], None]
) -> Iterator[list[Chain]]:
    for batch in batches:
        advance(len(batch))
        yield batch
