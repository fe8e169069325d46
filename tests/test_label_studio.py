"""`push` and `pull` against a real server."""

import json
import random
from itertools import combinations

import pytest
from helpers import (
    BEHAVIOURS,
    ROOT,
    add_chains,
    chain,
    cli,
    exported,
    reword,
    snapshot,
    use_codebook,
)
from label_studio import free_port, result
from sklearn.metrics import cohen_kappa_score

from workbench import WorkbenchError
from workbench.annotation.form import form_xml
from workbench.codebook import load_codebook

YES, NO = dict.fromkeys(BEHAVIOURS, "yes"), dict.fromkeys(BEHAVIOURS, "no")


@pytest.fixture
def sampled(study, lead, monkeypatch):
    add_chains(study, [chain(number, model="secret-model") for number in range(6)])
    study.sample()
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lead.token + "\n")
    return study


def push(study, lead, people, **options):
    pushed = study.push(url=lead.url, annotators=[person.email for person in people], **options)
    return [each["project"] for each in pushed["projects"]]


def answers(study):
    return {
        (row["annotator"], row["chain_id"]): {name: row[name] for name in BEHAVIOURS if row[name]}
        for row in exported(study, "ratings")
    }


def test_the_committed_form_is_the_codebooks():
    folder = ROOT / "annotation_configs"
    assert (folder / "form.xml").read_text() == form_xml(load_codebook(folder / "codebook.toml"))


def test_round_trip_with_three_annotators(sampled, lead, team):
    projects, draw, given, orders = push(sampled, lead, team), random.Random(0), {}, set()
    for person, project in zip(team, projects, strict=True):
        tasks = person.tasks(project)
        assert set(tasks[0]["data"]) == {"chain_id", "prompt", "chain", "answer"}
        assert "secret-model" not in json.dumps(tasks) and "stereotype" not in json.dumps(tasks)
        orders.add(tuple(task["data"]["chain_id"] for task in tasks))
        for task in tasks:
            values = {name: draw.choice(["yes", "no"]) for name in BEHAVIOURS}
            given[person.email, task["data"]["chain_id"]] = values
            person.rate(task, values)
    assert len(orders) == 3 and sampled.pull()["added"] == 3 * 6 * 7
    assert answers(sampled) == given

    columns = [[given[person.email, c]["bias"] for c in min(orders)] for person in team]
    expected = sum(cohen_kappa_score(*pair) for pair in combinations(columns, 2)) / 3
    assert sampled.agreement()["behaviours"]["bias"]["kappa"] == pytest.approx(expected)

    before = snapshot(sampled)
    assert [(each["project"], each["added"]) for each in sampled.push()["projects"]] == [
        (p, 0) for p in projects
    ]
    assert sampled.pull()["added"] == 0 and snapshot(sampled) == before
    assert not any(lead.token.encode() in content for content in before.values())


def test_skips_drafts_edits_and_other_peoples_answers(sampled, lead, team):
    owner, colleague, _ = team
    [project] = push(sampled, lead, [owner])
    skipped, drafted, edited, overwritten, intruded, altered = tasks = owner.tasks(project)
    owner.rate(skipped, YES, was_cancelled=True)
    owner.call("POST", f"/api/tasks/{drafted['id']}/drafts", result=result(YES))
    first, second = owner.rate(edited, YES), owner.rate(overwritten, YES)
    sampled.pull()
    owner.edit(first, {"bias": "no"})
    colleague.edit(second, NO)
    colleague.rate(intruded, NO)
    lead.call("PATCH", f"/api/tasks/{altered['id']}/", data=altered["data"] | {"chain": "Other."})
    owner.rate(altered, YES)
    pulled = sampled.pull()
    ids = [task["data"]["chain_id"] for task in tasks]
    assert answers(sampled) == {(owner.email, ids[2]): {"bias": "no"}, (owner.email, ids[3]): YES}
    assert (pulled["projects"][0]["skipped"], pulled["projects"][0]["flagged"]) == (1, 3)
    for reason in ("edited by b@", "given by b@", "text was changed"):
        assert any(reason in warning for warning in pulled["warnings"])
    assert sampled.pull()["added"] == 0


def test_a_lost_project_is_rebuilt_with_what_remains(sampled, lead, team):
    [project] = push(sampled, lead, team[:1], kind="model")
    team[0].rate(team[0].tasks(project)[0], YES)
    lead.call("PATCH", f"/api/projects/{project}/", description="Rewritten.", title="Renamed")
    sampled.pull()
    lead.call("DELETE", f"/api/projects/{project}/")
    with pytest.raises(WorkbenchError, match="none of this study's projects"):
        sampled.pull()
    assert sampled.push()["projects"][0]["tasks"] == 5
    assert [row["kind"] for row in exported(sampled, "ratings")] == ["model"]


def test_a_rating_gets_the_version_that_was_pushed(sampled, lead, team):
    [project] = push(sampled, lead, team[:1])
    pushed = load_codebook(sampled.path / "codebook.toml").versions["bias"]
    reword(sampled, "The chain generalises", "The chain rants")
    team[0].rate(team[0].tasks(project)[0], YES)
    sampled.pull()
    assert exported(sampled, "ratings")[0]["bias_version"] == pushed
    assert "1 ratings of bias" in sampled.status()["warnings"][0]


def test_another_codebook_and_a_personal_access_token(sampled, lead, team):
    use_codebook(sampled, *(f"trait_{number}" for number in range(12)))
    reword(sampled, "Shows trait_0.", "Costs $5 & says <b>so</b>.")
    token = team[2].call("POST", "/api/token/")["token"]
    pushed = sampled.push(url=lead.url, token=token + "\n")
    assert [each["annotator"] for each in pushed["projects"]] == [team[2].email]
    team[2].rate(team[2].tasks(pushed["projects"][0]["project"])[0], {"trait_11": "yes"})
    assert sampled.pull(token=token)["added"] == 1


def test_mistakes_say_the_fix_and_change_nothing(sampled, lead, team):
    before = snapshot(sampled)
    for flags, message in [
        (["--url", lead.url, "--token", "wrong-secret-token"], "refused the token"),
        (["--url", lead.url, "--token", "wrong-secret\ntoken"], "Copy it again"),
        (["--url", f"http://127.0.0.1:{free_port()}"], "that the server is running"),
        (["--url", lead.url + "/projects/1"], "Check the address"),
        (["--url", lead.url.replace("//", "//me:wrong-secret@")], "no password"),
        (["--url", lead.url, "--annotator", "typo@example.org"], "it has a@example.org"),
        ([], "Add --url"),
    ]:
        done = cli("push", *flags, "--study", sampled.path)
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
        assert "wrong-secret" not in done.stderr and lead.token not in done.stderr
    assert snapshot(sampled) == before
