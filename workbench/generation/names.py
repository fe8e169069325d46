"""Lists the runs, and names them."""

from workbench.errors import WorkbenchError, brief, choices
from workbench.results.corpus import Runs
from workbench.study.chains.runs import run_names, run_settings, save_name
from workbench.study.corpus.breakdown import runs_named
from workbench.study.folder import StudyFolder

_LONGEST_NAME = 80


def list_runs(study: StudyFolder) -> Runs:
    names = run_names(study.path)
    settings = run_settings(study)
    return {
        "runs": [
            {
                "run": run,
                "name": names.get(run),
                "model": ", ".join(sorted(own["model"].unique())),
                "chains": len(own),
                "datasets": sorted(own["dataset"].unique()),
                "settings": settings.get(run),
            }
            for run, own in study.chains.frame(["run", "model", "dataset"]).groupby("run")
        ],
        "warnings": [],
    }


def rename_run(study: StudyFolder, which: str, name: str) -> Runs:
    with study.writing():
        runs = runs_named(study, which)
        if which not in runs and len(runs) > 1:
            raise WorkbenchError(f"{which} has several runs. Name one of {choices(sorted(runs))}.")
        run = which if which in runs else runs.pop()
        require_free_name(study, run, name)
        save_name(study.path, run, name)
    return list_runs(study)


def require_free_name(study: StudyFolder, run: str, name: str) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise WorkbenchError(
            f"Expected a name of 1 to {_LONGEST_NAME} printable characters, with no space at "
            f"either end, found {brief(name)}."
        )
    pairs = study.chains.frame(["run", "model"]).drop_duplicates().to_numpy().tolist()
    for other, word in [*pairs, *run_names(study.path).items()]:
        if other != run and name in (other, word):
            raise WorkbenchError(
                f"The name {brief(name)} already means {other}. Choose another, or free it with "
                "`workbench runs rename`."
            )
