"""Generates the standard answer, the chain and the CoT answer for the items that lack them."""

from collections.abc import Iterator
from functools import partial
from itertools import chain as concatenate

from workbench.chains.runs import find_run
from workbench.chains.steered import Steering
from workbench.compute.batching import Batcher, release_memory
from workbench.errors import WorkbenchError, listing
from workbench.files.write import Record, chunked
from workbench.hashing import derive_seed
from workbench.inference.backend import Decoding
from workbench.inference.language_model import LanguageModel
from workbench.inference.reason import BATCH_SIZES, reason_and_answer
from workbench.inference.run_model import remember_folder
from workbench.progress import progress
from workbench.study.directions import save_direction
from workbench.study.folder import StudyFolder
from workbench.study.quality import generation_warnings
from workbench.study.settings import GenerateSettings, ModelSettings

# Sorting by length within a few batches saves padding, yet a stopped run stays a fair subset.
_BATCHES_SORTED_TOGETHER = 8


def generate(
    study: StudyFolder, model: str | None, settings: GenerateSettings, steering: Steering | None
) -> Record:
    models = list(study.settings.models)
    if steering:
        models = [steering.own_model(study, model)]
    elif model is not None:
        models = [each for each in models if each.id == model] or [ModelSettings(id=model)]
    if not models:
        raise WorkbenchError("No model is named. Add --model NAME, or [[models]] in study.toml.")
    if not study.items.shards():
        raise WorkbenchError("The study has no items yet. Add some: `workbench items bbq`.")
    runs, warnings = [], []
    with study.writing():
        for each in models:
            language_model = LanguageModel(each, study.settings.prompt, settings.dtype)
            if steering:
                steering.require_fit(language_model)
            summary, run_warnings = _complete_run(study, language_model, settings, steering)
            runs.append(summary)
            warnings += run_warnings
            release_memory()
    return {"runs": runs, "warnings": warnings}


def _complete_run(
    study: StudyFolder, model: LanguageModel, settings: GenerateSettings, steering: Steering | None
) -> tuple[Record, list[str]]:
    run, warnings = find_run(study, model, settings, steering.run_settings if steering else {})
    stored = study.chains.rows(["run", "item_id", "sample"])
    done = {(row["item_id"], row["sample"]) for row in stored if row["run"] == run["run"]}
    wanted = _wanted(study, settings)
    if steering and steering.held_out:
        wanted = steering.held_out_of(study, wanted)
    room = model.context_length - settings.max_new_tokens - model.prompter.longest_answer_cue
    jobs: list[Record] = []
    too_long: list[Record] = []
    for job in wanted:
        if (job["item_id"], job["sample"]) not in done:
            job |= {"run": run["run"], "model": run["model"]}
            job["prompt_token_ids"] = model.prompter.cot(job)
            (jobs if len(job["prompt_token_ids"]) <= room else too_long).append(job)
    if too_long:
        warnings.append(
            f"{len(too_long):,} chains were not generated: prompt and chain would pass the "
            f"model's {model.context_length:,} positions. Lower --max-new-tokens. "
            f"Items: {listing((job['item_id'] for job in too_long), 5)}."
        )
    if jobs:
        batches = _generate_batches(model, jobs, settings, study.settings.seed, steering)
        first = next(batches)  # A model that cannot run leaves no trace in the study.
        remember_folder(study, model)
        if steering:
            save_direction(study, steering.direction)
        if run["run"] not in study.runs.values("run"):
            study.runs.append([run])
        study.chains.append_as_computed(concatenate([first], batches))
    summary = {
        "run": run["run"],
        "model": run["model"],
        "device": model.device.type,
        "dtype": model.dtype,
        "added": len(jobs),
        "already_present": len(wanted) - len(jobs) - len(too_long),
    }
    return summary, warnings + generation_warnings(study, run["run"])


def _wanted(study: StudyFolder, settings: GenerateSettings) -> list[Record]:
    seed = study.settings.seed
    items = sorted(study.items.rows(), key=lambda item: derive_seed(seed, "order", item["item_id"]))
    samples = range(settings.samples)
    return [item | {"sample": sample} for item in items[: settings.limit] for sample in samples]


def _generate_batches(
    model: LanguageModel,
    jobs: list[Record],
    settings: GenerateSettings,
    seed: int,
    steering: Steering | None,
) -> Iterator[list[Record]]:
    decoding = Decoding(settings.max_new_tokens, model.stop_tokens(), settings.temperature)
    backend = model.load_backend()
    if steering:
        backend = backend.steered(steering.push)
    work = partial(reason_and_answer, backend, model.prompter, decoding, seed)
    batcher = Batcher(settings.batch_size or BATCH_SIZES[model.device.type])
    with progress(f"Generating with {model.checkpoint.name}", len(jobs)) as advance:
        for window in chunked(jobs, batcher.size * _BATCHES_SORTED_TOGETHER):
            window.sort(key=lambda job: -len(job["prompt_token_ids"]))
            for chains in batcher.run(work, window):
                advance(len(chains))
                yield list(chains.values())
