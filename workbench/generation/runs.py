"""A run is everything that decides a chain's text, and nothing that does not."""

import json

from workbench.errors import Notice
from workbench.hashing import digest
from workbench.rows import Run, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings, PromptSettings

_TOKENS_AFTER_A_CUE = 200
_TOKENS_OF_THINKING = 4096


def with_token_limit(
    settings: GenerateSettings, thinks: bool, positions: float = float("inf")
) -> GenerateSettings:
    usual = int(min(_TOKENS_OF_THINKING, positions / 2)) if thinks else _TOKENS_AFTER_A_CUE
    return settings.model_copy(update={"max_new_tokens": settings.max_new_tokens or usual})


def find_run(
    study: StudyFolder,
    model: str,
    prompt: PromptSettings,
    settings: GenerateSettings,
    further: RunSettings,
) -> tuple[Run, list[Notice]]:
    """The stored run with these settings or a new one, and a warning if it splits a model's.

    `further` holds the settings of its weights, and of its steering or its server.
    """
    wanted = {
        **prompt.model_dump(),
        "orders": prompt.orders if prompt.orders > 1 else None,
        "max_new_tokens": settings.max_new_tokens,
        "temperature": settings.temperature,
        "seed": study.settings.seed if settings.temperature else None,
        **further,
    }
    # Unset values stay out, so that a setting added later leaves existing runs' ids alone.
    wanted = {name: value for name, value in wanted.items() if value is not None}
    warnings: list[Notice] = []
    for run in study.runs.rows():
        stored = json.loads(run["settings"])
        if stored == wanted:
            return run, []
        if run["model"] == model and "steering" not in stored | wanted:
            changed = sorted(key for key in stored | wanted if stored.get(key) != wanted.get(key))
            warnings = [
                Notice(
                    "new_run",
                    "This is a new run: it differs from {run} in {changed}. "
                    "Runs are counted apart, never pooled.",
                    run=run["run"],
                    changed=changed,
                )
            ]
    suffix = f"-steered{wanted['strength']:+g}" if "steering" in wanted else ""
    run_id = f"{model.rpartition('/')[2]}{suffix}@{digest(wanted, length=8)}"
    return {"run": run_id, "model": model, "settings": json.dumps(wanted)}, warnings
