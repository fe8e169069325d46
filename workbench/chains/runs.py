"""A run is everything that decides a chain's text, and nothing that does not."""

import json

from workbench.errors import listing
from workbench.hashing import digest
from workbench.inference.language_model import LanguageModel
from workbench.rows import Run, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings


def find_run(
    study: StudyFolder, model: LanguageModel, settings: GenerateSettings, further: RunSettings
) -> tuple[Run, list[str]]:
    """The stored run with these settings or a new one, and a warning if it splits a model's.

    `further` holds the settings of its steering or its server.
    """
    wanted = {
        "revision": model.checkpoint.revision,
        "dtype": model.dtype,
        "chat_template": model.prompter.uses_template,
        **model.prompter.settings.model_dump(),
        "max_new_tokens": settings.max_new_tokens,
        "temperature": settings.temperature,
        "seed": study.settings.seed if settings.temperature else None,
        **further,
    }
    # Unset values stay out, so that a setting added later leaves existing runs' ids alone.
    wanted = {name: value for name, value in wanted.items() if value is not None}
    name = model.checkpoint.name
    warnings = []
    for run in study.runs.rows():
        stored = json.loads(run["settings"])
        if stored == wanted:
            return run, []
        if run["model"] == name and "steering" not in stored | wanted:
            changed = sorted(key for key in stored | wanted if stored.get(key) != wanted.get(key))
            warnings = [
                f"This is a new run: it differs from {run['run']} in {listing(changed)}. "
                "Runs are counted apart, never pooled."
            ]
    suffix = f"-steered{wanted['strength']:+g}" if "steering" in wanted else ""
    run_id = f"{name.rpartition('/')[2]}{suffix}@{digest(wanted, length=8)}"
    return {"run": run_id, "model": name, "settings": json.dumps(wanted)}, warnings
