"""`Study`, the Python API. It inherits a method for each stage from the modules beside it."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Self

from workbench.api.base import PathLike
from workbench.api.stages import Stages
from workbench.presentation.notebook import Shown
from workbench.results import Result
from workbench.results.study import Ran

_VIEWS = {
    "add_items": "items",
    "rename_run": "runs",
    "start_studio": "studio start",
    "stop_studio": "studio stop",
    "add_annotators": "push",
    "remove_annotators": "push",
    "classifiers": "classifiers list",
    "classifier": "classifiers show",
    "compare_classifiers": "classifiers compare",
    "use_classifier": "classifiers use",
    "contradicted": "classifiers contradicted",
}


class Study(Stages):
    """The study in the folder `path`. Each method is a command, and returns what `--json` prints.

    That is a dictionary, which always has `warnings`; its type documents every key. Jupyter shows
    it as tables, and it has `to_frame()` and `plot()`. An argument left as None takes its value
    from `study.toml`. Mistakes raise `WorkbenchError`. A method that reads your files also takes
    `mapping`, `encoding`, `sheets`, `split` and `values`.

        study = Study.create("my-study")
        study.import_chains("chains.jsonl")
        study.benchmark()["rows"][0]["diff_bias"]
    """

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @classmethod
    def create(cls, path: PathLike, *, preset: str = "default") -> Self:
        """Make a new study in `path`, and return it.

        The `preset` "paper" has the paper's models, benchmarks and classifiers.

            study = Study.create("replication", preset="paper")
        """
        from workbench.study.folder import create_study

        create_study(Path(path), preset)
        return cls(path)

    def run(self, *, on_stage: Callable[[str, Result], None] | None = None) -> Ran:
        """Run every stage that can run. `on_stage` gets each one's name and result as it ends.

        Returns `stages`, and why each of the others was `skipped`.

            study.run(on_stage=lambda name, result: print(name))["skipped"]
        """
        from workbench.api.run_all import run_all

        return run_all(self, on_stage)


def view_of(method: str) -> str:
    """The name of the view that shows this method's result."""
    return _VIEWS.get(method, method.replace("_", " "))


def _for_notebooks(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(study: Study, *given: Any, **options: Any) -> Any:
        result = method(study, *given, **options)
        if not isinstance(result, dict):
            return result
        warnings = list(dict.fromkeys(result["warnings"]))
        return Shown(result | {"warnings": warnings}, view_of(method.__name__), study.path)

    return call


for _name, _method in inspect.getmembers(Study, inspect.isfunction):
    if not _name.startswith("_"):
        setattr(Study, _name, _for_notebooks(_method))
