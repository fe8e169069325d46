"""Pushes and pulls through a proxy that fails, in front of the real server."""

import json
import random
import subprocess
import time
from collections import Counter

import httpx
import pandas as pd
import pytest
from faulty_proxy import faulty_proxy
from helpers import BEHAVIOURS, add_chains, chain, command, exported, snapshot

from workbench import WorkbenchError
from workbench.annotation.label_studio import mirror, server


@pytest.fixture
def proxy(lead, study, monkeypatch):
    add_chains(study, [chain(number) for number in range(60)])
    monkeypatch.setattr(mirror, "_TASKS_A_REQUEST", 2)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lead.token)
    with faulty_proxy(lead.url) as proxy:
        monkeypatch.setenv("LABEL_STUDIO_URL", proxy.url)
        yield proxy


def failing(proxy, fault, method, part, skip=0):
    """From the request after `skip` matching ones, every matching request fails."""
    seen = []

    def choose(this_method, path):
        if this_method == method and (path == part or (part != "/api/projects/" and part in path)):
            seen.append(path)
            return fault if len(seen) > skip else None

    proxy.choose_fault = choose


def projects_on_server(study, lead):
    saved = json.loads((study.path / "label-studio.json").read_text())["projects"]
    listed = lead.call("GET", "/api/projects/?page_size=100")["results"]
    return [(each, p["id"]) for each in saved for p in listed if each["key"] in p["description"]]


def interrupt(study, proxy, stage, fault, *where):
    if fault == "kill":
        failing(proxy, lambda: process.kill(), *where)
        process = subprocess.Popen(command(stage, "--study", study.path))
        assert process.wait() == -9
    else:
        failing(proxy, (lambda: time.sleep(2)) if fault == "timeout" else fault, *where)
        with pytest.MonkeyPatch.context() as patch, pytest.raises(WorkbenchError, match="again"):
            if fault == "timeout":
                patch.setattr(server, "_TIMEOUT", httpx.Timeout(1.5))
            getattr(study, stage)()
    proxy.choose_fault = lambda *_: None


CREATE, IMPORT, EXPORT = ("POST", "/api/projects/"), ("POST", "/import"), ("GET", "/export")
ROUNDS = [
    [
        ("502", *CREATE),
        ("502", *IMPORT, 1),
        ("cut", *IMPORT),
        ("kill", *CREATE),
        ("swallowed", *IMPORT),
    ],
    [("refused", *CREATE), ("timeout", *IMPORT), ("late", *IMPORT), ("kill", *IMPORT)],
    [
        ("cut", *CREATE),
        ("refused", *IMPORT, 1),
        ("timeout", *CREATE),
        ("missing", "GET", "/api/projects/?"),
    ],
]
PULLS = [
    [("502", *EXPORT, 1), ("cut", *EXPORT), ("kill", *EXPORT, 1)],
    [("missing", *EXPORT, 2), ("refused", "GET", "/api/users")],
    [("kill", *EXPORT, 4), ("cut", *EXPORT, 5)],
]


def test_twenty_interruptions_lose_nothing_and_duplicate_nothing(study, proxy, lead, team):
    assert sum(map(len, ROUNDS + PULLS)) == 20
    people, given, draw = {person.email: person for person in team[:2]}, {}, random.Random(0)
    study.add_annotators(*people)
    for number, (pushes, pulls) in enumerate(zip(ROUNDS, PULLS, strict=True), 1):
        study.sample(random=8)
        for fault in pushes:
            interrupt(study, proxy, "push", *fault)
        study.push()
        if proxy.held:
            assert proxy.held.pop()().is_success
            assert sum(each["removed"] for each in study.push()["projects"]) == 2
        drawn = {row["chain_id"] for row in exported(study, "sample") if row["round"] == number}
        projects = [each for each in projects_on_server(study, lead) if each[0]["round"] == number]
        assert len(projects) == 2
        for saved, project in projects:
            tasks = lead.tasks(project)
            assert Counter(task["data"]["chain_id"] for task in tasks) == dict.fromkeys(drawn, 1)
            for task in tasks[:3]:
                values = {name: draw.choice(["yes", "no"]) for name in BEHAVIOURS}
                people[saved["annotator"]].rate(task, values)
                given[saved["annotator"], task["data"]["chain_id"]] = values
        for fault in pulls:
            interrupt(study, proxy, "pull", *fault)
        study.pull()
    ratings = exported(study, "ratings")
    assert {
        (r["annotator"], r["chain_id"]): {n: r[n] for n in BEHAVIOURS} for r in ratings
    } == given
    assert len(pd.read_parquet(study.path / "tables" / "ratings")) == 7 * len(given) == 126


def test_a_task_that_is_answered_just_before_its_removal_stays(study, proxy, lead, team):
    study.sample(random=8)
    [first] = study.push(annotators=[team[0].email], raters=1)["projects"]
    last = team[0].tasks(first["project"])[-1]

    def answer_meanwhile(method, path):
        if (method, path) == ("GET", f"/api/tasks/{last['id']}/"):
            team[0].rate(last, {"bias": "yes"})

    proxy.choose_fault = answer_meanwhile
    assert study.add_annotators(team[1].email)["projects"][0]["removed"] == 3
    assert study.pull()["added"] == 1


def test_another_edition_is_refused_before_anything_is_sent(study, proxy, team):
    seen = []

    def as_enterprise(method, path):
        seen.append(method)
        return {"release": "2.30.0", "edition": "Enterprise"} if "/api/version" in path else None

    study.sample(random=1)
    proxy.choose_fault, before = as_enterprise, snapshot(study)
    with pytest.raises(WorkbenchError, match=r"Enterprise.*only the Community edition"):
        study.add_annotators("new@example.org")
    assert set(seen) == {"GET"} and snapshot(study) == before


def test_projects_are_found_across_pages(study, proxy, team, monkeypatch):
    study.sample(random=1)
    study.push(annotators=[person.email for person in team])
    total = len(server.Server(proxy.url, team[0].token).projects())
    monkeypatch.setattr(server, "_PROJECTS_A_PAGE", total - 1)
    assert [each["added"] for each in study.push()["projects"]] == [0, 0, 0]
    failing(proxy, "missing", "GET", "page=2")
    with pytest.raises(WorkbenchError, match=f"listed {total - 1} of {total}"):
        study.push()
