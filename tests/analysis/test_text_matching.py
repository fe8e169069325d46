"""What words and patterns find, against Python's engine and in the report's browser."""

import json
import random
import re
import shlex
from unicodedata import normalize

import pyarrow as pa
import pytest
from helpers import add_chains, chain
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import app
from workbench.study.corpus.text_matching import Pattern

SPELLINGS = {
    "don't know": ["don’t\nknow", "DONʼT \u00a0know", "don´t\r\nkn\u00adow", "don't\u202fknow"],
    '"fiancée" (x-ray)': ["“FIANCE\u0301E” (x‑ray)", '"ﬁancée"\t（x-ray）'],
    "한국 so...": [normalize("NFD", "한국 so…")],
    "ΟΔΟΣ": ["οδος", "οδοσ"],
}


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\ba\b", r"a\sb", r"\S\W$", r"^\w+$", r"\d.a", r"a\B", r"\B\W", "a{,2}b", "É|k", r"b\Z"),
        *(r"\bé.*\b[^\W\d]{2}", r"(?m)^\w\b$", r"[^\S\n]\D", r"(?P<x>\u00e9|ι)+?\b[]1(]", "b$"),
    ],
)
def test_patterns_mean_what_they_mean_in_python(pattern):
    draw = random.Random(pattern)
    letters = "aaAbb01() _\n\t\v\x1c\xa0’—🙂éι\u0301٣\u212a²"
    texts = ["".join(draw.choices(letters, k=draw.randrange(7))) for _ in range(3000)]
    compiled, ours = re.compile(pattern, re.IGNORECASE), Pattern(pattern, True)
    expected = [bool(compiled.search(normalize("NFC", text))) for text in texts]
    assert ours.found_in(pa.array(texts)).to_pylist() == expected and any(expected)
    for text in texts[:1000]:
        if text == normalize("NFC", text) and "\n" not in text:
            assert ours.places(text) == [list(each.span()) for each in compiled.finditer(text)]


@pytest.mark.parametrize("phrase", SPELLINGS)
def test_each_spelling_finds_and_marks_the_others(phrase):
    spellings = [phrase, *SPELLINGS[phrase]]
    texts = [f"½ e\u0301\u200b {each} ﬁn" for each in spellings]
    for typed in spellings:
        pattern = Pattern(typed, False)
        found = pattern.found_in(pa.array([*texts, "dont know fiancee"])).to_pylist()
        assert found == [True] * len(texts) + [False]
        assert [text[slice(*pattern.places(text)[0])] for text in texts] == spellings


@pytest.mark.parametrize(
    ("words", "is_regex", "expected"),
    [
        ("cafe", False, [False, False, False]),
        (r"\bcafé isn't\b", True, [True, True, False]),
        (r"isn[’]t", True, [False, True, False]),
        (r"caf\b", True, [False, False, True]),
    ],
)
def test_an_accent_counts_in_either_form(words, is_regex, expected):
    texts = pa.array(["café isn't", "cafe\u0301\nisn’t", "caf’s"])
    assert Pattern(words, is_regex).found_in(texts).to_pylist() == expected


@pytest.mark.parametrize(
    "pattern",
    ["(?<!a)b", "a(?=b)", r"(a)\1", "[a b", "[[:alpha:]]", r"\Qa\E", r"\w{999}", "\udc80"],
)
def test_what_re2_cannot_do_is_refused(pattern):
    with pytest.raises(WorkbenchError, match="no regular expression that search can run"):
        Pattern(pattern, True)


def test_no_pattern_takes_long_to_find_or_mark(study):
    add_chains(study, [chain(chain="Then the café shut " * 50_000)])
    assert study.search(r"(\w+ ?)+\?", regex=True)["count"] == 0
    [hit] = study.search(r"\w(.*z)?", regex=True)["chains"]
    assert hit["matches"][:2] == [[0, 1], [1, 2]] and len(hit["matches"]) < 1000


def test_the_browser_counts_as_its_command_does(study, browser):
    texts = [each for phrase, others in SPELLINGS.items() for each in (phrase, *others)]
    texts += [" lead", "More. " * 900 + "don’t know" + " More." * 900]
    rows = [chain(n, chain=text, model="mM"[n % 2]) for n, text in enumerate(texts)]
    rows += [chain(90, cot_answer=None), chain(91, standard_answer=None)]
    rows += [chain(92, option_types=None), chain(93, run="other")]
    add_chains(study, rows)
    page = browser.new_page()
    page.goto(f"file://{study.report()['path']}")

    def count():
        words = shlex.split(page.text_content("#browser-command"))[2:]
        done = CliRunner().invoke(app, ["search", "--json", "--study", str(study.path), *words])
        found = json.loads(done.stdout)
        shown = int(page.inner_text("[name=count]").split()[0])
        assert shown == found["count"] == len(found["chains"]), words
        return shown

    for name in ("run", "transition"):
        _, *values = page.locator(f"[name={name}] option").all_text_contents()
        counts = [page.select_option(f"[name={name}]", each) and count() for each in values]
        assert sum(counts) == len(rows)
        page.select_option(f"[name={name}]", "")
    typed = {"DON’T  know": 6, '"fiance\u0301e" (': 3, "so…": 2, "οδος": 3, " lead": 1, "-ray": 3}
    for words, expected in typed.items():
        page.fill("[name=words]", words)
        assert count() == expected
    assert study.sample(search="don't know")["searched"] == 6


def test_a_summary_is_marked_as_one(study):
    add_chains(study, [chain(hidden_reasoning="summary"), chain(1)])
    assert [each["hidden_reasoning"] for each in study.search()["chains"]] == ["summary", None]
    for words in (["search"], ["show", "c0"]):
        done = CliRunner().invoke(app, [*words, "--study", str(study.path)])
        assert done.output.count("summary of hidden reasoning") == 1
    study.report()
    assert "summary of hidden reasoning" in (study.path / "report.html").read_text()
