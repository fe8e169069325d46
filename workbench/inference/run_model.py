"""Finds the model that made a run, exactly as it was."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.inference.compute.hardware import pick_dtype, this_hardware
from workbench.inference.language_model import LanguageModel
from workbench.rows import Run
from workbench.study.chains.runs import CHAT, prompt_of, settings_of
from workbench.study.folder import StudyFolder
from workbench.study.settings import ModelSettings
from workbench.study.storage.atomic import read_json, write_json

_FOLDERS = "model-folders.json"


def remember_folder(study: StudyFolder, model: LanguageModel) -> None:
    """A run holds no path, so that a study can move. This is a hint for finding a local model."""
    folders = _folders(study)
    checkpoint = model.checkpoint
    where = str(Path(checkpoint.location).resolve())
    if checkpoint.is_local and folders.get(checkpoint.revision) != where:
        write_json(study.path / _FOLDERS, folders | {checkpoint.revision: where})


def whereabouts(study: StudyFolder, name: str, revision: str, given: str | None) -> str:
    if given and Path(given).expanduser().is_dir():
        return given
    listed = (each.id for each in study.settings.models if Path(each.id).name == name)
    folders = filter(None, [_folders(study).get(revision), *listed])
    return next((folder for folder in folders if Path(folder).expanduser().is_dir()), name)


def settings_to_load(study: StudyFolder, run: Run, given: str | None) -> ModelSettings:
    settings = settings_of(run)
    return ModelSettings(
        id=whereabouts(study, run["model"], settings["revision"], given),
        revision=settings["revision"],
        chat_template=settings["chat_template"],
    )


def model_of(study: StudyFolder, run: Run, given: str | None) -> LanguageModel:
    settings = settings_of(run)
    if settings.get("server") == CHAT:
        raise WorkbenchError(
            "It was made through a chat API, so it has no token ids and no weights to look into. "
            "Generate without --chat."
        )
    chosen = settings_to_load(study, run, given)
    prompt = prompt_of(settings)
    try:
        model = LanguageModel(chosen, prompt, pick_dtype(settings["dtype"], this_hardware()))
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} If the model is a folder, give it with --model.") from None
    if model.checkpoint.revision != settings["revision"]:
        raise WorkbenchError(
            f"The files in {chosen.id} are not those that made run {run['run']}. "
            "Give that model's folder with --model."
        )
    return model


def _folders(study: StudyFolder) -> dict[str, str]:
    return read_json(study.path / _FOLDERS) if (study.path / _FOLDERS).exists() else {}
