"""Times `push` and `pull` of 3 × 2,000 tasks on a real Label Studio, against three minutes.

Run it as `python benchmarks/round_trip.py`. It fails if a chain is missed or the budget is passed.
"""

import json
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from workbench import Study
from workbench.bundled import bundled
from workbench.codebook import load_codebook

CHAINS, BUDGET_SECONDS = 2000, 180
TEAM = [f"rater{number}@example.org" for number in (1, 2, 3)]


def timed(study: Study, command: str) -> tuple[float, dict]:
    started = time.perf_counter()
    words = [sys.executable, "-m", "workbench", command, "--json", "--study", str(study.path)]
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - started, json.loads(output)


def add_chains(study: Study) -> None:
    starters = bundled("data/starter_chains.jsonl").read_text(encoding="utf-8").splitlines()
    with (path := study.path / "chains.jsonl").open("w", encoding="utf-8") as file:
        for number in range(CHAINS):
            chain = json.loads(starters[number % len(starters)])
            # Five times over makes a chain of about 200 tokens.
            print(json.dumps(chain | {"id": number, "chain": chain["chain"] * 5}), file=file)
    study.import_chains(path)


def answer_everything(study: Study, url: str, projects: list[dict]) -> None:
    """One answer a project goes through the API, and the rest are copies of its database row."""
    token = json.loads((study.path / "studio" / "secrets.json").read_text())["token"]
    answers = [
        {"from_name": name, "to_name": "chain", "type": "choices", "value": {"choices": ["yes"]}}
        for name in load_codebook(study.path / "codebook.toml").names
    ]
    with closing(sqlite3.connect(study.path / "studio/data/label_studio.sqlite3")) as database:
        columns = [row[1] for row in database.execute("pragma table_info(task_completion)")]
        columns.remove("id")
        account = "(select id from htx_user where email = :annotator)"
        own = {"completed_by_id": account, "updated_by_id": account, "task_id": "task.id"}
        own["unique_id"] = "lower(hex(randomblob(16)))"
        copy = (
            f"insert into task_completion ({', '.join(columns)}) "
            f"select {', '.join(own.get(name, f'model.{name}') for name in columns)} "
            "from task, task_completion model where task.project_id = :project and model.id = :id"
        )
        for project in projects:
            first = "select min(id) from task where project_id = :project"
            [[task]] = database.execute(first, project).fetchall()
            model = httpx.post(
                f"{url}/api/tasks/{task}/annotations/",
                json={"result": answers, "lead_time": 20},
                headers={"Authorization": f"Token {token}"},
                timeout=60,
            ).json()
            with database:
                database.execute(copy, project | {"id": model["id"]})
                database.execute("delete from task_completion where id = ?", [model["id"]])


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        study = Study.create(Path(folder, "study"))
        add_chains(study)
        url = study.start_studio(port=port)["url"]
        try:
            study.add_annotators(*TEAM, kind="model")
            study.sample(random=CHAINS)
            push_seconds, pushed = timed(study, "push")
            answer_everything(study, url, pushed["projects"])
            pull_seconds, _ = timed(study, "pull")
        finally:
            study.stop_studio()
        rated = [each["rated"] for each in study.status()["progress"]]
    share = (push_seconds + pull_seconds) / BUDGET_SECONDS
    print(f"push {push_seconds:.1f} s, pull {pull_seconds:.1f} s: {share:.2f} of the budget")
    print(f"chains rated by each annotator: {rated}")
    sys.exit(share >= 1 or rated != [CHAINS] * len(TEAM))


if __name__ == "__main__":
    main()
