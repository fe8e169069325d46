"""A warning is a sentence to users, and a code with fields to the program."""

import ast
import json
import pickle

from helpers import ROOT

from workbench.errors import Notice, renamed


def test_only_the_fields_of_that_kind_are_renamed():
    notice = Notice("c", "{run} has {runs} of {word}", run="has", runs=["a", "{b}"], word="has")
    shown = renamed(pickle.loads(pickle.dumps(notice)), "run", {"has": "{0}", "a": "A"})
    assert (shown, shown.code) == ("{0} has A, {b} of has", "c")
    assert json.dumps([notice]) == '["has has a, {b} of has"]'
    assert renamed(Notice("c", "a {b}"), "run", {"a": "A"}) == "a {b}"


def test_the_count_chooses_the_number_and_users_text_does_not():
    text = "{count:,} [chain is|chains are] in {path}."
    assert Notice("c", text, count=1, path="[a|b]") == "1 chain is in [a|b]."
    assert Notice("c", text, count=1200, path="f") == "1,200 chains are in f."


def test_no_users_text_is_formatted_twice():
    for path in ROOT.glob("workbench/**/*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            is_formatted = name == "Notice" and call.keywords
            if is_formatted or name.endswith(("log.warn", "reading.warn")):
                assert not isinstance(call.args[1], ast.JoinedStr), f"{path}:{call.lineno}"
