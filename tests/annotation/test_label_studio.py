"""`push` and `pull` against a real server."""

import json
import random
from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import pandas as pd
import pytest
import surface
from helpers import (
    BEHAVIOURS,
    ROOT,
    add_chains,
    add_ratings,
    chain,
    cli,
    exported,
    reword,
    snapshot,
    use_codebook,
)
from label_studio import Account, free_port, read_login, result
from sklearn.metrics import cohen_kappa_score

from workbench import WorkbenchError
from workbench.annotation.label_studio.form import form_xml, instructions_html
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


def test_the_form_has_no_doubled_key_and_keeps_the_codebook_as_text(study):
    use_codebook(study, *(f"trait_{number}" for number in range(12)))
    reword(study, "Shows trait_0.", "Costs $5 & says <b>so</b>.")
    codebook = load_codebook(study.path / "codebook.toml")
    form = ElementTree.fromstring(form_xml(codebook))
    keys = [choice.get("hotkey") for choice in form.iter("Choice") if not choice.get("selected")]
    assert len(keys) == len(set(keys)) == 24
    assert "Costs ＄5 & says <b>so</b>." in [header.get("value") for header in form.iter("Header")]
    assert "&lt;b&gt;so" in instructions_html(codebook)


def test_a_new_account_with_a_long_address_gets_awkward_text_whole(sampled, lead):
    add_chains(sampled, [chain(9, chain="NaN\0null 😀\r\n" + "long " * 100_000, model="awkward")])
    sampled.sample(model="awkward")
    email = "a-rater-with-a-name-far-longer-than-a-title-may-be@example.org"
    added = sampled.add_annotators(email.upper(), url=lead.url)
    login = read_login(added["annotators"][0]["login_file"])
    rater, project = (
        Account.log_in(lead.url, email, login["Password"]),
        added["projects"][1]["project"],
    )
    [task] = rater.tasks(project)
    assert task["data"]["chain"].count("long") == 100_000
    assert "offensive" in rater.call("GET", f"/api/projects/{project}/")["expert_instruction"]
    rater.rate(task, YES)
    # Someone who has been taken off the server keeps their ratings.
    account = rater.call("GET", "/api/current-user/whoami")
    lead.call(
        "DELETE",
        f"/api/organizations/{account['active_organization']}/memberships/{account['id']}/",
    )
    sampled.pull()
    assert list(answers(sampled).values()) == [YES]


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
    assert orders == {tuple(row["chain_id"] for row in exported(sampled, "sample"))}
    assert sampled.pull()["added"] == 3 * 6 * 7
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
    assert sampled.status()["progress"][0]["skipped"] == 1
    for reason in ("edited by b@", "given by b@", "text was changed"):
        assert any(reason in warning for warning in pulled["warnings"])
    assert sampled.pull()["added"] == 0
    # The two tasks that were spoilt before their owner's answer was stored are offered afresh.
    assert sampled.push()["projects"][0]["added"] == 2
    assert [task["data"]["chain_id"] for task in owner.tasks(project)[6:]] == ids[4:]
    stored = pd.read_parquet(sampled.path / "tables" / "ratings")
    assert stored.query(f"chain_id == '{ids[2]}' and behaviour == 'bias'")["value"].tolist() == [
        True,
        False,
    ]


def test_a_skip_withdraws_a_pulled_rating_and_an_answer_a_pulled_skip(sampled, lead, team):
    person, colleague, _ = team
    [project] = push(sampled, lead, [person])
    turned, added_to, intruded, reopened, twice, repeated = tasks = person.tasks(project)
    ratings = [person.rate(task, YES) for task in (turned, added_to, intruded, repeated)]
    skips = [person.rate(task, {}, was_cancelled=True) for task in (reopened, twice)]
    assert sampled.pull()["added"] == 4 * 7
    person.call("PATCH", f"/api/annotations/{ratings[0]['id']}/", was_cancelled=True)
    person.rate(added_to, {}, was_cancelled=True)
    colleague.call("PATCH", f"/api/annotations/{ratings[2]['id']}/", was_cancelled=True)
    person.edit(skips[0], NO)
    person.edit(skips[1], {"bias": "no"})
    pulled = sampled.pull()
    ids = [(person.email, task["data"]["chain_id"]) for task in tasks]
    assert answers(sampled) == {ids[2]: YES, ids[3]: NO, ids[5]: YES} and not pulled["warnings"]
    assert (pulled["added"], pulled["replaced"]) == (3 * 7, 2 * 7)
    before = snapshot(sampled)
    assert not sampled.pull()["warnings"] and snapshot(sampled) == before

    sampled.sample(repeat=1)
    again = {t["data"]["chain_id"]: t for t in person.tasks(push(sampled, lead, [])[-1])}
    person.rate(again[ids[5][1]], {}, was_cancelled=True)
    person.rate(again[ids[4][1]], NO)
    pulled = sampled.pull()
    assert answers(sampled) == {ids[2]: YES, ids[3]: NO, ids[4]: NO} and not pulled["warnings"]
    assert pulled["added"] == 2 * 7


def test_a_skip_in_an_export_withdraws_a_rating(sampled, lead, team, tmp_path):
    [project] = push(sampled, lead, team[:1])
    rating = team[0].rate(team[0].tasks(project)[0], YES)
    assert sampled.pull()["added"] == 7
    team[0].call("PATCH", f"/api/annotations/{rating['id']}/", was_cancelled=True)
    (file := tmp_path / "export.json").write_text(json.dumps(lead.tasks(project)))
    assert sampled.import_ratings(file)["replaced"] == 7 and answers(sampled) == {}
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
    assert "1 rating of bias" in sampled.status()["warnings"][0]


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
        (["--url", lead.url, "--annotator", "typo@example.org"], "no account for typo@"),
        ([], "Add --url"),
    ]:
        done = cli("push", *flags, "--study", sampled.path)
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
        assert "wrong-secret" not in done.stderr and lead.token not in done.stderr
    assert snapshot(sampled) == before


def test_k_of_n_with_someone_joining_and_someone_leaving(sampled, lead, team):
    def held(pushed):
        return {
            each["annotator"]: [task["data"]["chain_id"] for task in lead.tasks(each["project"])]
            for each in pushed["projects"]
        }

    add_chains(sampled, [chain(number) for number in range(6, 12)])
    sampled.sample(random=6)
    a, b, c = team
    first = sampled.push(url=lead.url, annotators=[a.email, b.email], raters=2)
    project = first["projects"][2]["project"]
    a.rate(a.tasks(project)[-1], YES, lead_time=30)
    joined = sampled.add_annotators(c.email)
    assert joined["pulled"] == 7 and [p["tasks"] for p in joined["projects"]] == [6, 6, 4, 4, 4]
    assert a.tasks(project)[-1]["annotations"]
    second_round = held({"projects": joined["projects"][2:]})
    assert set(Counter(c for own in second_round.values() for c in own).values()) == {2}

    left = sampled.remove_annotators(a.email)
    assert sum(p["tasks"] for p in left["projects"] if p["round"] == 2) == 11
    assert any("asks for 2 raters" in warning for warning in left["warnings"])
    progress = {(p["round"], p["annotator"]): p for p in sampled.status()["progress"]}
    assert progress[2, a.email] == {
        "round": 2,
        "annotator": a.email,
        "active": False,
        "assigned": 1,
        "rated": 1,
        "skipped": 0,
        "median_seconds": 30,
    }
    assert f"{a.email} (left)" in cli("status", "--study", sampled.path).stdout
    a.rate(a.tasks(project)[0], NO)
    assert sampled.pull()["added"] == 7


def test_pilot_revise_and_rate_again(sampled, lead, team):
    def rate(projects, *columns):
        for person, project, column in zip(team, projects, columns, strict=False):
            tasks = sorted(person.tasks(project), key=lambda task: task["data"]["chain_id"])
            given = [
                person.rate(task, YES | {"bias": {"y": "yes", "n": "no"}[letter]})
                for task, letter in zip(tasks, column, strict=True)
            ]
        return given

    pilot = rate(push(sampled, lead, team[:2]), "yyynnn", "yynynn")
    sampled.pull()
    assert sampled.agreement()["behaviours"]["bias"]["below_min_kappa"]
    reword(sampled, "The chain generalises", "The chain openly generalises")
    assert sampled.sample(repeat=1)["repeated"] == 6
    again = push(sampled, lead, [])[2:]
    assert "openly generalises" in lead.call("GET", f"/api/projects/{again[0]}/")["label_config"]
    rate(again, "yyynnn", "yyynnn")
    team[1].edit(pilot[0], YES)  # Going back to the pilot must not undo the new round.
    sampled.pull()
    result = sampled.agreement()
    assert result["behaviours"]["bias"]["kappa"] == 1
    trend = [
        (r["round"], r["current"], r["kappa"]) for r in result["rounds"] if r["behaviour"] == "bias"
    ]
    assert trend == [(1, False, pytest.approx(1 / 3)), (2, True, 1)]
    shown = cli("agreement", "--study", sampled.path).stdout
    assert any("0.333" in line and "an earlier definition" in line for line in shown.splitlines())
    assert len(exported(sampled, "sample")) == 12


def test_adjudicating_all_disagreements_a_part_at_a_time(sampled, lead, team):
    split = {"bias": "no", "authority": "no"}
    rows = [{"chain_id": "c0", "annotator": name} | YES for name in "xy"]
    add_ratings(
        sampled,
        [*rows, {"chain_id": "c0", "annotator": "z", "note": "<b>Unsure</b>"} | YES | split],
    )
    nothing = sampled.adjudicate(url=lead.url)
    assert (nothing["project"], nothing["split_votes_not_sent"]) == (None, 2)
    options = {"url": lead.url, "everything": True, "by": team[2].email}
    project = sampled.adjudicate(**options)["project"]["project"]
    assert sampled.adjudicate(**options)["project"]["added"] == 0
    [task] = lead.tasks(project)
    assert task["data"]["bias_votes"] == "▶ TO RULE. Yes: x, y. No: z"
    assert task["data"]["annotator_notes"] == "z noted: <b>Unsure</b>"
    kappas = sampled.agreement()["behaviours"]
    team[2].rate(task, {}, was_cancelled=True)
    assert sampled.adjudicate(**options)["project"]["added"] == 1
    team[2].rate(lead.tasks(project)[1], {"bias": "no"})
    assert sampled.adjudicate(**options)["disputes"] == 1
    assert lead.tasks(project)[2]["data"]["bias_votes"] == "Ruled no"
    [row] = exported(sampled, "consensus")
    assert (row["bias"], row["bias_basis"], row["authority"], row["authority_basis"]) == (
        0,
        "ruling",
        1,
        "majority",
    )
    assert sampled.agreement()["behaviours"] == kappas


def test_contradicted_labels_go_to_a_project_of_their_own_and_return_as_reviews(
    rated, lead, team, monkeypatch
):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lead.token)
    labels = {row["source_id"]: row for row in exported(rated, "consensus")}
    wrong = {"chain_id": "c5", "annotator": "m", "cites": 1 - labels["c5"]["cites"]}
    tied = {"chain_id": "c9", "annotator": "n", "hedges": 1 - labels["c9"]["hedges"]}
    add_ratings(rated, [wrong, tied], kind="model")
    rated.train(shared=True)
    before, options = exported(rated, "consensus"), {"url": lead.url, "by": team[0].email}
    ties = rated.adjudicate(**options)["project"]["project"]
    reviews = rated.adjudicate(contradicted=True, **options)["project"]["project"]
    [task], [_] = lead.tasks(reviews), lead.tasks(ties)
    assert task["data"]["cites_votes"].startswith("▶ TO RULE")
    team[0].rate(task, {"cites": "yes" if labels["c5"]["cites"] else "no"})
    assert rated.adjudicate(contradicted=True, **options)["chains"] == 0
    assert [row["role"] for row in exported(rated, "ratings") if row["kind"] == "human"] == [
        "review"
    ]
    assert exported(rated, "consensus") == before and rated.train()["changed_by_review"] == 1


def test_predictions_renamed_choices_and_strange_tasks(sampled, lead, team):
    [project] = push(sampled, lead, team[:1])
    predicted, renamed = team[0].tasks(project)[:2]
    prediction = lead.call("POST", "/api/predictions/", task=predicted["id"], result=result(YES))
    team[0].rate(predicted, YES, parent_prediction=prediction["id"])
    team[0].rate(renamed, {"bias": "Sure"})
    data = renamed["data"] | {"chain_id": "mine"}
    team[0].rate(lead.call("POST", "/api/tasks/", project=project, data=data), YES)
    warnings = " ".join(sampled.pull()["warnings"])
    assert all(
        text in warnings for text in ("from a prediction", "neither yes nor no", "never sent")
    )
    assert answers(sampled) == {}


@pytest.mark.parametrize("export_type", ["JSON", "CSV"])
def test_pulling_and_importing_one_project_count_it_once(
    sampled, lead, team, tmp_path, export_type
):
    [project] = push(sampled, lead, team[:1])
    team[0].rate(team[0].tasks(project)[0], YES)
    file = tmp_path / f"export.{export_type.lower()}"
    file.write_bytes(
        lead.http.get(f"/api/projects/{project}/export?exportType={export_type}").content
    )
    sampled.import_ratings(file)
    sampled.pull()
    assert sampled.import_ratings(file)["added"] == 0
    assert [(row["annotator"], row["round"]) for row in exported(sampled, "ratings")] == [
        (team[0].email, 1)
    ]


def test_no_released_key_is_gone(sampled, home, lead, team):
    first, second, third = team
    pushed = sampled.push(url=lead.url, annotators=[first.email, second.email])
    for person, project, answers in zip(team, pushed["projects"], (YES, NO), strict=False):
        for task in person.tasks(project["project"]):
            person.rate(task, answers)
    results = {
        "push": pushed,
        "pull": sampled.pull(),
        "adjudicate": sampled.adjudicate(),
        "add_annotators": sampled.add_annotators(third.email),
        "remove_annotators": sampled.remove_annotators(third.email),
        "start_studio": home.start_studio(),
        "stop_studio": sampled.stop_studio(),
    }
    found = {key for name, each in results.items() for key in surface.keys(each, name)}
    assert set(filter(surface.needs_studio, surface.pinned())) <= found


def test_undoing_a_pull_and_a_pushed_draw(sampled, lead, team):
    person = team[0]
    [project] = push(sampled, lead, [person])
    person.rate(person.tasks(project)[0], YES)
    sampled.pull()
    assert "still has these answers" in sampled.undo()["depends"][0]
    assert exported(sampled, "ratings") == [] and sampled.pull()["added"] == len(YES)
    with pytest.raises(WorkbenchError, match=r"has been pushed.*undo 2 --force"):
        sampled.undo(2)
    sampled.undo(2, force=True)
    assert sampled.status()["progress"] == [] and sampled.sample(random=2)["round"] == 2
    assert [each["tasks"] for each in sampled.push()["projects"]] == [2]
    assert len(person.tasks(project)) == 1 and len(exported(sampled, "ratings")) == 1
