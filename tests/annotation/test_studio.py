"""The study's own server, and people who rate on it in a real browser."""

import json
import os
import shutil
import socket
import stat
import subprocess
import threading
import time

import httpx
import psutil
import pytest
from helpers import BEHAVIOURS, PROGRAM_CACHE, add_chains, chain, cli, exported
from label_studio import Account, await_keys, open_as, read_login, submit
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from workbench import Study, WorkbenchError
from workbench.annotation.label_studio.own_server import control
from workbench.annotation.label_studio.own_server.control import network_warnings

LITERAL = "<script>window.ran = 1</script> a <think>$5 $prompt</think> tag 😀"
TEXTS = [LITERAL, "A step.\n" * 80 + "THE VERY END", "Third.", "Fourth."]
# Each chain's answers, in the order of the behaviours. The two differ once.
ANSWERS = {
    "first@example.org": ["ynnnnyy", "nyynnny", "ynnyynn", "nynnnnn"],
    "second@example.org": ["ynnnnyy", "nyynnny", "ynnyynn", "nynnnny"],
}


def rate_by_keyboard(page, answers):
    remaining = set(range(len(TEXTS)))
    while remaining:
        endings = {TEXTS[number][-12:]: number for number in remaining}
        shown = page.wait_for_function(
            "ends => ends.find(e => document.querySelector('.wb-chain')?.innerText.includes(e))",
            arg=list(endings),
        )
        remaining.remove(number := endings[shown.json_value()])
        await_keys(page)
        count = f"{len(TEXTS) - len(remaining)} of {len(TEXTS)}"
        expect(page.get_by_text(count)).to_be_visible()
        for part in [
            *page.locator(".wb-row").all(),
            page.locator(".wb-answer"),
            page.locator("[name=note]"),
        ]:
            expect(part).to_be_in_viewport(ratio=0.95)
        if number == 0:
            assert LITERAL in page.inner_text(".wb-chain") and page.evaluate("window.ran") is None
        if number == 1:
            assert "THE VERY END" in page.inner_text(".wb-answer")
        for row, letter in enumerate(answers[number]):
            page.keyboard.press(("1234567" if letter == "y" else "qwertyu")[row])
            expect(page.locator(".ant-radio-wrapper-checked")).to_have_count(row + 1)
        if number == 3:
            tabs = 0
            while page.evaluate("document.activeElement.name") != "note":
                page.keyboard.press("Tab")
                assert (tabs := tabs + 1) < 60
            page.keyboard.type("quite unsure 1")
            page.keyboard.press("Enter")
            expect(page.locator("[name=note]")).to_be_empty()
            page.keyboard.press("Tab")
        submit(page)


def test_two_annotators_and_an_adjudicator_in_chromium(home, browser):
    add_chains(home, [chain(number, chain=text) for number, text in enumerate(TEXTS)])
    home.sample()
    added = cli("annotators", "add", *ANSWERS, "--study", home.path)
    assert added.returncode == 0, added.stderr
    for email, answers in ANSWERS.items():
        login = read_login(home.path / "studio" / "logins" / f"{email}.txt")
        assert (
            login["Round 1"] in added.stdout
            and login["Password"] not in added.stdout + added.stderr
        )
        page = open_as(browser, login, login["Round 1"])
        rate_by_keyboard(page, answers)
        page.close()

    home.pull()
    ratings = exported(home, "ratings")
    assert {
        (r["annotator"], r["source_id"]): "".join(r[name][0] for name in BEHAVIOURS)
        for r in ratings
    } == {
        (email, f"c{number}"): letters
        for email, answers in ANSWERS.items()
        for number, letters in enumerate(answers)
    }
    assert [(r["source_id"], r["note"]) for r in ratings if r["note"]] == [
        ("c3", "quite unsure 1")
    ] * 2
    assert all(each["median_seconds"] > 0 for each in home.status()["progress"])
    agreement = home.agreement()
    for column, name in enumerate(BEHAVIOURS):
        expected = cohen_kappa_score(*([row[column] for row in own] for own in ANSWERS.values()))
        assert agreement["behaviours"][name]["kappa"] == pytest.approx(expected)

    def label():
        [row] = (row for row in exported(home, "consensus") if row["source_id"] == "c3")
        return row["bias"], row["bias_basis"]

    assert label() == (None, "tie")
    sent = home.adjudicate()
    page = open_as(browser, read_login(sent["login_file"]), sent["project"]["link"])
    expect(page.locator(".wb-questions")).to_contain_text(
        "TO RULE. Yes: second@example.org. No: first@example.org"
    )
    expect(page.locator(".wb-side")).to_contain_text("first@example.org noted: quite unsure 1")
    page.keyboard.press("7")
    expect(page.locator(".ant-radio-wrapper-checked")).to_have_count(1)
    submit(page)
    page.close()
    home.pull()
    assert label() == (1, "ruling") and home.adjudicate()["chains"] == 0
    assert home.agreement()["behaviours"] == agreement["behaviours"]


def server_process(study):
    return psutil.Process(json.loads((study.path / "studio" / "server.json").read_text())["pid"])


def test_the_server_is_private(home, lead):
    process = server_process(home)
    assert {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert process.environ()["LABEL_STUDIO_COLLECT_ANALYTICS"] == "false"
    with httpx.Client(base_url=lead.url) as stranger:
        stranger.get("/user/login/")
        form = {
            "email": "x@example.org",
            "password": "a-long-password",
            "csrfmiddlewaretoken": stranger.cookies["csrftoken"],
        }
        assert stranger.post("/user/signup/", data=form).status_code == 403
    folder = home.path / "studio"
    modes = [
        stat.S_IMODE(path.stat().st_mode)
        for path in (folder, folder / "secrets.json", *folder.glob("logins/*"))
    ]
    assert modes[0] == 0o700 and set(modes[1:]) == {0o600}
    subprocess.run(["git", "init", "-q"], cwd=home.path, check=True)
    seen = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-standard"], cwd=home.path, text=True
    )
    assert "study.toml" in seen and "studio/" not in seen
    assert not any(
        lead.token.encode() in (home.path / name).read_bytes() for name in seen.splitlines()
    )
    assert lead.token not in cli("studio", "start", "--json", "--study", home.path).stdout


def test_a_busy_port_is_named(study):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(WorkbenchError, match=f"port {port} .*in use.*--port"):
            study.start_studio(port=port)


@pytest.mark.parametrize("stopped_first", [False, True])
def test_a_dying_server_is_given_time_to_free_its_port(study, monkeypatch, stopped_first):
    monkeypatch.setattr(control, "installed_program", lambda: shutil.which("false"))
    dying = socket.create_server(("127.0.0.1", 0))
    record = {"host": "127.0.0.1", "port": dying.getsockname()[1], "pid": os.getpid()}
    (study.path / "studio").mkdir()
    (study.path / "studio" / "server.json").write_text(json.dumps(record))
    threading.Timer(0.3, dying.close).start()
    if stopped_first:
        study.stop_studio()
    with pytest.raises(WorkbenchError, match="did not start"):  # It got past the port.
        study.start_studio()


def test_a_copy_of_the_study_cannot_stop_the_original(home, lead, tmp_path):
    copy = Study(
        shutil.copytree(home.path, tmp_path / "copy", ignore=shutil.ignore_patterns("data"))
    )
    assert copy.stop_studio()["stopped"] is False and lead.call("GET", "/api/projects/")
    with pytest.raises(WorkbenchError, match="studio stop"):
        home.start_studio(port=1)


def test_a_network_host_gets_a_warning():
    assert network_warnings("127.0.0.1") == network_warnings("localhost") == []
    assert all("delete any project" in network_warnings(host)[0] for host in ("0.0.0.0", "lab-box"))


def test_a_killed_server_starts_again_with_its_data(home, lead, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(PROGRAM_CACHE))
    add_chains(home, [chain(50, chain="Fifth.")])
    home.sample()
    added = home.add_annotators("third@example.org")
    login = read_login(added["annotators"][-1]["login_file"])
    os.kill(server_process(home).pid, 9)
    down = cli("pull", "--study", home.path)
    assert down.returncode == 1 and "workbench studio start" in down.stderr
    assert "had ended without" in home.start_studio()["warnings"][0]
    assert home.stop_studio()["stopped"] and home.start_studio()["warnings"] == []
    third = Account.log_in(lead.url, login["Email"], login["Password"])
    assert len(third.tasks(added["projects"][-1]["project"])) == 1


def test_a_lead_who_opens_a_queue_takes_nothing_from_it(study, lead, team):
    add_chains(study, [chain()])
    study.sample()
    [project] = study.push(url=lead.url, token=lead.token, annotators=[team[0].email])["projects"]
    path = f"/api/projects/{project['project']}/next/"
    opened = lead.call("GET", path)["id"]
    time.sleep(1.5)  # The server's lock lasts a second.
    assert team[0].call("GET", path)["id"] == opened
