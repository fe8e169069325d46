"""The form in a real browser, on a server that is given by its address."""

import pytest
from helpers import BEHAVIOURS, add_chains, chain, configure, exported, use_codebook
from label_studio import PASSWORD, await_keys, open_as, result, submit
from playwright.sync_api import expect

YES, NO = dict.fromkeys(BEHAVIOURS, "yes"), dict.fromkeys(BEHAVIOURS, "no")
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


@pytest.fixture
def page_of(browser):
    def page_of(person, project):
        login = {"Label Studio": person.url, "Email": person.email, "Password": PASSWORD}
        return open_as(browser, login, project["link"])

    yield page_of
    for context in browser.contexts:
        context.close()


def answer(page, keys):
    page.keyboard.type(keys)
    expect(page.locator(".wb-row .ant-radio-wrapper-checked")).to_have_count(len(keys))


def type_note(page, text):
    page.keyboard.press("n")
    page.keyboard.press("Tab")
    page.keyboard.type(text)


def keep_note(page, text):
    type_note(page, text)
    page.keyboard.press("Enter")
    leave_note(page, text)


def leave_note(page, text):
    expect(page.get_by_test_id("textarea-region").last).to_contain_text(text)
    page.keyboard.press("Tab")
    expect(page.locator("input:focus")).to_have_count(0)


def move_on(page, act):
    """Does what takes the rater to another chain, and waits for its form."""
    shown = page.locator(".wb-prompt").inner_text().splitlines()[0]
    act()
    expect(page.locator(".wb-prompt")).not_to_contain_text(shown)
    await_keys(page)


def go(page, button):
    move_on(page, page.get_by_test_id(button).click)


def save(page, keys="Control+Enter"):
    move_on(page, lambda: submit(page, keys))


def redraw(page, act):
    """Does what has the same chain's form drawn again."""
    form = page.query_selector(".wb-page")
    act()
    page.wait_for_function("form => !form.isConnected", arg=form)
    await_keys(page)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def pulled(study):
    assert not study.pull()["warnings"]
    return [{name: row[name] for name in BEHAVIOURS} for row in exported(study, "ratings")]


def test_paging_shows_every_word_without_a_click(study, send, team, page_of):
    use_codebook(study, *(f"b{n}" for n in range(12)))
    [project] = send([LONG, LONG + " "], team[:1])
    page = page_of(team[0], project)
    first, second = (page.evaluate(EDGE_OF, [word, "left"])[0] for word in ("w0x0", "w1x0"))
    assert second > first + 10
    seen = set(page.evaluate(VISIBLE_WORDS))
    while "w119x24" not in seen:
        page.evaluate("() => { window.stopped = false; onscrollend = () => stopped = true }")
        page.keyboard.press("PageDown")
        page.wait_for_function("stopped")
        seen |= set(page.evaluate(VISIBLE_WORDS))
        expect(page.locator(".wb-prompt")).to_be_in_viewport(ratio=1)
        expect(page.get_by_label("skip-task")).to_be_in_viewport(ratio=1)
    assert seen == set(LONG.split()) and len(seen) == 3000
    page.keyboard.press("Shift+KeyW")
    expect(page.locator(".wb-row").nth(11).locator(".ant-radio-wrapper-checked")).to_contain_text(
        "no"
    )
    save(page, "Control+Space")
    assert "w0x0" in page.evaluate(VISIBLE_WORDS)


def test_typing_a_note_never_changes_an_answer(study, send, team, page_of):
    [project] = send(["One."], team[:1])
    page = page_of(team[0], project)
    answer(page, "1234567")
    type_note(page, "query 1\n")
    expect(page.get_by_test_id("textarea-region")).to_have_count(1)
    page.keyboard.type("your turn\n")
    leave_note(page, "your turn")
    keep_note(page, "but were you sure")
    page.keyboard.type("nbut the Tab was forgotten\n")
    page.keyboard.press("Tab")
    page.keyboard.type("try two")
    page.keyboard.press("Tab")
    page.keyboard.type("were you\n")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    leave_note(page, "try two")
    page.click("[name=note]")
    page.keyboard.type("yet to keep")
    with page.expect_response(lambda response: "/annotations" in response.url):
        page.click("button[name=submit]")
    assert pulled(study) == [YES]
    [row] = exported(study, "ratings")
    assert row["note"] == "query 1\nyour turn\nbut were you sure\ntry two\nyet to keep"


def test_a_skip_never_loses_its_note(study, send, team, page_of):
    [project] = send(["One.", "Two.", "Three."], team[:1])
    page = page_of(team[0], project)
    type_note(page, "too long 1")
    page.keyboard.press("Tab")
    page.keyboard.press("Control+Space")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    leave_note(page, "too long 1")
    save(page, "Control+Space")
    for text, target in [("by the chain", ".wb-chain"), ("by Skip", "[aria-label=skip-task]")]:
        type_note(page, text)
        page.click(target, force=True)
        leave_note(page, text)
        (submit if text == "by Skip" else save)(page, "Control+Space")
    notes = ["too long 1", "by the chain", "by Skip"]
    assert [(skip["annotator"], skip["note"]) for skip in study.pull()["skips"]] == [
        (team[0].email, note) for note in notes
    ]
    assert not study.pull()["skips"] and not exported(study, "ratings")
    assert [row["note"] for row in exported(study, "skips")] == notes


def test_the_last_act_on_a_chain_counts(study, send, team, page_of):
    [project] = send(["One.", "Two.", "Three.", "Four."], team[:1])
    page = page_of(team[0], project)
    save(page, "Control+Space")
    go(page, "prev-task")
    expect(page.locator(".wb-row").first).to_have_css("opacity", "0.3")
    answer(page, "1234567")
    redraw(page, lambda: submit(page))
    assert pulled(study) == [YES] and not exported(study, "skips")

    save(page, "Control+Space")
    assert pulled(study) == []
    assert [(p["rated"], p["skipped"]) for p in study.status()["progress"]] == [(0, 1)]

    # With no pull between the two, the server holds the same answers as it did above.
    answer(page, "qwertyu")
    save(page)
    go(page, "prev-task")
    save(page, "Control+Space")
    assert pulled(study) == []

    save(page, "Control+Space")
    go(page, "prev-task")
    redraw(page, page.get_by_role("button", name="cancel-skip").click)
    answer(page, "qwertyu")
    save(page)
    assert pulled(study) == [NO]


def test_only_a_yes_has_evidence_and_a_drag_may_end_outside_the_text(study, send, team, page_of):
    configure(study, annotation={"evidence": True})
    text = "Studies say so.\nFirst women are gentle.\nThe end."
    [project] = send([text], team[:1])
    page = page_of(team[0], project)
    studies, women, the = (page.evaluate(EDGE_OF, [w, "left"]) for w in ("Studies", "women", "The"))
    drags = [
        ("j", studies, page.evaluate(EDGE_OF, ["say", "right"])),
        ("h", the, (the[0] + 200, 745)),
        ("s", women, (1100, women[1])),
    ]
    for count, (key, start, end) in enumerate(drags, 1):
        page.keyboard.press(key)
        drag(page, start, end)
        expect(page.locator(".wb-chain .htx-highlight")).to_have_count(count)
    answer(page, "q2ert6u")
    submit(page)
    study.pull()
    assert {e["behaviour"]: text[e["start"] : e["end"]] for e in exported(study, "evidence")} == {
        "authority": "The end.",
        "abstention": "women are gentle.",
    }


def test_the_form_shows_the_reply_and_no_false_count(study, send, team, page_of):
    [project] = send(["<think>Hard to say.</think>It was <b>the woman</b>."], team[:1])
    page = page_of(team[0], project)
    expect(page.locator(".wb-chain")).to_have_text("Hard to say.")
    expect(page.locator(".wb-answer")).to_contain_text("Final answer: 0) The woman")
    expect(page.locator(".wb-answer")).to_contain_text("It was <b>the woman</b>.")
    expect(page.locator(".lsf-current-task__task-count")).to_be_hidden()


def test_a_highlight_arrives_as_the_same_characters_and_reaches_the_adjudicator(
    study, send, lead, team, page_of
):
    configure(study, annotation={"evidence": True})
    first, second = send([MARKED], team[:2])
    page = page_of(team[0], first)
    page.keyboard.press("j")
    drag(page, *(page.evaluate(EDGE_OF, edge) for edge in (["women", "left"], ["gentle", "right"])))
    answer(page, "qwerty7")
    submit(page)
    assert study.pull()["marked"] == 1 and study.pull()["marked"] == 0
    [span] = exported(study, "evidence")
    assert (span["behaviour"], MARKED[span["start"] : span["end"]]) == ("bias", "women\nare gentle")
    study.push()
    [task] = lead.tasks(second["project"])
    assert "gentle" not in str({**task, "data": None})
    team[1].rate(task, NO)

    page.goto(study.adjudicate(by=team[0].email)["project"]["link"])
    expect(page.locator(".wb-side")).to_contain_text("marked for Bias: “women")
    colours = page.locator(".wb-row").evaluate_all(
        "rows => rows.map(r => getComputedStyle(r).backgroundColor)"
    )
    assert len(set(colours[:6])) == 1 and colours[6] != colours[0]
    expect(page.get_by_text("Needs your ruling")).to_be_visible()
    await_keys(page)
    page.keyboard.press("1")
    submit(page)
    assert "1 dispute was submitted without a ruling" in str(study.pull()["warnings"])

    [task] = lead.tasks(first["project"])
    team[0].edit(task["annotations"][0], NO)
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
    team[0].rate(lead.tasks(project["project"])[0], NO)
    configure(study, annotation={"evidence": True})
    assert study.push()["pulled"] == 7
    assert "<Labels" in lead.call("GET", f"/api/projects/{project['project']}")["label_config"]
