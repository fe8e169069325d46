"""The whole study on built-in inputs."""

from collections.abc import Callable
from pathlib import Path

from workbench.bundled import bundled
from workbench.errors import WorkbenchError
from workbench.pipeline import Study
from workbench.results import Result
from workbench.results.study import Ran

_MARKER = ".demo"


def demo_folder() -> Path:
    """The current folder if the demo can have it, else a folder inside it."""
    here = Path()
    return here if (here / _MARKER).exists() or not any(here.iterdir()) else here / "demo-study"


def run_demo(path: Path, on_stage: Callable[[str, Result], None]) -> Ran:
    """Start the demo in `path`, or go on with the one that is there."""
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
    on_stage("items", study.add_items("custom", source=bundled("data/items.jsonl")))
    on_stage("import chains", study.import_chains(bundled("data/starter_chains.jsonl")))
    on_stage("import ratings", study.import_ratings(bundled("data/starter_ratings.csv")))
    return study.run(on_stage=on_stage)
