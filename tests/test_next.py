"""Whatever state a study is in, the command that is suggested can run."""

import shlex
import shutil

import pytest
from helpers import ROOT, add_chains, add_ratings, chain, configure, write_csv
from typer.testing import CliRunner

from workbench import Study
from workbench.cli import app
from workbench.study.folder import StudyFolder
from workbench.study.ratings.team import Annotator, Plan, Project, Team, save_team

# These download, install or need a name filled in, and no state of a study stops them.
_ALWAYS_RUN = ("items bbq", "studio start", "runs rename RUN NAME", "search WORDS")
_ASKED = (
    "status",
    "runs",
    "history",
    "benchmark",
    "agreement",
    "classifiers",
    "search number",
    "sample --random 2",
)


def run(study, line):
    """The command that it suggests, or None if it fails."""
    done = CliRunner().invoke(app, [*shlex.split(line), "--study", str(study.path)])
    said = done.stdout.splitlines()[-1] if done.exit_code == 0 else None
    return said and said.removeprefix("Next: workbench ").partition(" --study")[0]


def _rate(study, values, **changes):
    add_chains(study, [chain(n, **changes) for n in range(12)])
    add_ratings(
        study,
        [
            {"chain_id": f"c{n}", "annotator": name, "bias": value}
            for name, own in values.items()
            for n, value in enumerate(own)
        ],
    )


_STATES = {
    "empty": lambda study: None,
    "chains": lambda study: add_chains(study, [chain(n) for n in range(12)]),
    "all drawn": lambda study: (add_chains(study, [chain()]), study.sample()),
    "too few ratings": lambda study: _rate(study, {"a": "0011"}),
    "too few groups": lambda study: _rate(study, {"a": "000111"}, group="g"),
    "ties": lambda study: _rate(study, {"a": "000111", "b": "100111"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("state", _STATES)
def test_what_is_suggested_runs(study, state, tmp_path):
    _STATES[state](study)
    pairs = {}
    for number, line in enumerate(_ASKED):
        copy = Study(shutil.copytree(study.path, tmp_path / str(number)))
        if suggested := run(copy, line):
            pairs.setdefault((suggested, line.startswith("sample")), copy)
    assert pairs
    for (suggested, _), copy in pairs.items():
        assert suggested in _ALWAYS_RUN or run(copy, suggested), suggested


def test_generating_needs_items_and_a_model(study):
    configure(study, models=[])
    assert run(study, f"items custom --source {ROOT}/data/items.jsonl") == "generate --model NAME"


def test_shares_are_not_suggested_without_ratings(study, tmp_path):
    add_chains(study, [chain(n) for n in range(12)])
    columns = write_csv(tmp_path / "columns.csv", [{"chain_id": "c0", "level": "easy"}])
    assert run(study, f"import columns {columns}") == "sample"


def test_training_is_suggested_once_it_can_run(study):
    _rate(study, {"a": "000111"})
    assert run(study, "status") == run(study, "classifiers") == "train"


def test_a_teams_server_needs_its_token(study, monkeypatch):
    add_chains(study, [chain()])
    study.sample()
    plan = Plan(1, None, {"a": list(StudyFolder(study.path).chains.values("chain_id"))})
    projects = [Project("a", "human", 1, id=1)]
    team = Team("http://127.0.0.1:1", None, {"a": Annotator("human")}, [plan], projects)
    save_team(StudyFolder(study.path), team)
    assert run(study, "status") == "pull --token TOKEN"
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "k")
    assert run(study, "status") == "pull"
