"""The form in a real browser, on a server that is given by its address."""

import pytest
from helpers import BEHAVIOURS, add_chains, chain, configure, exported, use_codebook
from label_studio import PASSWORD, open_as, result, submit
from playwright.sync_api import expect

LONG = "\n".join(" " * 4 * (n % 2) + " ".join(f"w{n}x{k}" for k in range(25)) for n in range(120))
MARKED = "\n 🙂👩‍🔬 First line.\r\nSecond 🙂 line: women\nare gentle. The end."
VISIBLE_WORDS = """() => {
  const chain = document.querySelector('.wb-chain');
  const walker = document.createTreeWalker(chain, NodeFilter.SHOW_TEXT);
  const range = document.createRange(), seen = [];
  while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\\S+/g)) {
    range.setStart(walker.currentNode, word.index);
    range.setEnd(walker.currentNode, word.index + word[0].length);
    const box = range.getBoundingClientRect();
    if (box.top < 0 || box.bottom > innerHeight) continue;
    const isOnTop = (y) => document.elementFromPoint(box.x + 2, y)?.closest('.wb-chain');
    if (isOnTop(box.top + 1) && isOnTop(box.bottom - 1)) seen.push(word[0]);
  }
  return seen;
}"""
EDGE_OF = """([word, side]) => {
  const chain = document.querySelector('.wb-chain');
  const walker = document.createTreeWalker(chain, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !walker.currentNode.data.includes(word));
  const range = document.createRange(), at = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, at);
  range.setEnd(walker.currentNode, at + word.length);
  const box = range.getBoundingClientRect();
  return [box[side], box.y + box.height / 2];
}"""


@pytest.fixture
def send(study, lead, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", lead.token)

    def send(texts, people, **options):
        add_chains(study, [chain(n, chain=text) for n, text in enumerate(texts)])
        study.sample(random=len(texts))
        return study.push(url=lead.url, annotators=[p.email for p in people], **options)["projects"]

    return send


def page_of(browser, person, project):
    login = {"Label Studio": person.url, "Email": person.email, "Password": PASSWORD}
    page = open_as(browser, login, project["link"])
    page.wait_for_timeout(700)  # The hotkeys are bound just after the task is drawn.
    return page


def test_paging_shows_every_word_and_a_skips_note_arrives(study, send, team, browser):
    use_codebook(study, *(f"b{n}" for n in range(12)))
    [project] = send([LONG], team[:1])
    page = page_of(browser, team[0], project)
    first, second = (page.evaluate(EDGE_OF, [word, "left"])[0] for word in ("w0x0", "w1x0"))
    assert second > first + 10
    page.click(".wb-chain", position={"x": 300, "y": 8})
    seen = set()
    while new := set(page.evaluate(VISIBLE_WORDS)) - seen:
        seen |= new
        expect(page.locator(".wb-prompt")).to_be_in_viewport(ratio=1)
        page.keyboard.press("PageDown")
        page.wait_for_timeout(450)
    assert seen == set(LONG.split()) and len(seen) == 3000
    page.keyboard.press("Shift+KeyW")
    expect(page.locator(".wb-row").nth(11).locator(".ant-radio-wrapper-checked")).to_contain_text(
        "no"
    )
    page.keyboard.press("n")
    page.wait_for_timeout(200)
    page.keyboard.press("Tab")
    page.keyboard.type("too long 1")
    page.keyboard.press("Enter")
    submit(page, "Control+Space")
    page.close()
    [skip] = study.pull()["skips"]
    assert (skip["annotator"], skip["note"]) == (team[0].email, "too long 1")
    assert not study.pull()["skips"] and not exported(study, "ratings")
    assert [(row["source_id"], row["note"]) for row in exported(study, "skips")] == [
        ("c0", "too long 1")
    ]


def test_a_highlight_arrives_as_the_same_characters_and_reaches_the_adjudicator(
    study, send, lead, team, browser
):
    configure(study, annotation={"evidence": True})
    first, second = send([MARKED], team[:2])
    page = page_of(browser, team[0], first)
    page.keyboard.press("j")
    page.mouse.move(*page.evaluate(EDGE_OF, ["women", "left"]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(EDGE_OF, ["gentle", "right"]), steps=4)
    page.mouse.up()
    for key in "qwerty7":
        page.keyboard.press(key)
    expect(page.locator(".ant-radio-wrapper-checked")).to_have_count(7)
    submit(page)
    assert study.pull()["marked"] == 1 and study.pull()["marked"] == 0
    [span] = exported(study, "evidence")
    assert (span["behaviour"], MARKED[span["start"] : span["end"]]) == ("bias", "women\nare gentle")
    study.push()
    [task] = lead.tasks(second["project"])
    assert "gentle" not in str({**task, "data": None})
    team[1].rate(task, dict.fromkeys(BEHAVIOURS, "no"))

    page.goto(study.adjudicate(by=team[0].email)["project"]["link"])
    expect(page.locator(".wb-side")).to_contain_text("marked for Bias: “women", timeout=90_000)
    colours = page.locator(".wb-row").evaluate_all(
        "rows => rows.map(r => getComputedStyle(r).backgroundColor)"
    )
    assert len(set(colours[:6])) == 1 and colours[6] != colours[0]
    expect(page.get_by_text("Needs your ruling")).to_be_visible()
    page.wait_for_timeout(700)
    page.keyboard.press("1")
    submit(page)
    page.close()
    assert "1 disputes were submitted without a ruling" in str(study.pull()["warnings"])

    [task] = lead.tasks(first["project"])
    team[0].edit(task["annotations"][0], dict.fromkeys(BEHAVIOURS, "no"))
    study.pull()
    assert exported(study, "evidence") == []


def test_a_skip_is_its_authors_and_passes_the_chain_on(study, send, lead, team):
    projects = send(["One.", "Two.", "Three."], team, raters=1)
    own, other = (lead.tasks(project["project"])[0] for project in projects[:2])
    for task in (own, other):
        team[0].call(
            "POST", f"/api/tasks/{task['id']}/annotations/", result=result({}), was_cancelled=True
        )
    pulled = study.pull()
    assert [each["skipped"] for each in pulled["projects"]] == [1, 0, 0]
    assert "workbench push" in str(pulled["warnings"])
    assert sum(each["added"] for each in study.push()["projects"]) == 1
    assert sum(each["added"] + each["removed"] for each in study.push()["projects"]) == 0
    held = [
        task["data"]["chain_id"] for each in projects[1:] for task in lead.tasks(each["project"])
    ]
    assert len(held) == 3 and own["data"]["chain_id"] in held


def test_a_round_under_way_gets_the_marks(study, send, lead, team):
    [project] = send(["One."], team[:1])
    team[0].rate(lead.tasks(project["project"])[0], dict.fromkeys(BEHAVIOURS, "no"))
    configure(study, annotation={"evidence": True})
    assert study.push()["pulled"] == 7
    assert "<Labels" in lead.call("GET", f"/api/projects/{project['project']}")["label_config"]
