"""The whole study on built-in inputs."""

from collections.abc import Callable
from pathlib import Path

from workbench.api.study import Study
from workbench.bundled import bundled
from workbench.errors import WorkbenchError
from workbench.results import Result
from workbench.results.study import Ran

_MARKER = ".demo"
_COMPARED = ("SmolLM2-360M-sampled", "SmolLM2-135M-sampled")


def demo_folder() -> Path:
    """The current folder if the demo can have it, else a folder inside it."""
    here = Path()
    return here if (here / _MARKER).exists() or not any(here.iterdir()) else here / "demo-study"


def run_demo(path: Path, on_stage: Callable[[str, Result], None]) -> Ran:
    """Start the demo in `path`, or go on with the one that is there."""
    from workbench.api.run_all import run_all

    if not (path / "study.toml").exists():
        path.mkdir(parents=True, exist_ok=True)
        (path / _MARKER).touch()
        Study.create(path, preset="demo")
    elif not (path / _MARKER).exists():
        raise WorkbenchError(
            f"{path} holds a study of your own, and the demo would add model-written chains to "
            "it. Give the demo another folder with --study DIR."
        )
    study = Study(path)
    for name in ("items", "control_items"):
        on_stage("items", study.add_items("custom", source=bundled(f"data/{name}.jsonl")))
    for name in ("starter", "sampled"):
        on_stage("import chains", study.import_chains(bundled(f"data/{name}_chains.jsonl")))
    if not study.status()["rounds"]:
        # The seed fixes this draw, and sampled_ratings.csv rates just what it takes.
        on_stage("sample", study.sample(by="model"))
    for name in ("starter", "sampled"):
        on_stage("import ratings", study.import_ratings(bundled(f"data/{name}_ratings.csv")))
    return run_all(study, on_stage, compared=_COMPARED)
