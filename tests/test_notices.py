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


def test_no_users_text_is_formatted_twice():
    for path in ROOT.glob("workbench/**/*.py"):
        if "Notice(" in (source := path.read_text()):
            for call in ast.walk(ast.parse(source)):
                if getattr(getattr(call, "func", None), "id", "") == "Notice" and call.keywords:
                    assert not isinstance(call.args[1], ast.JoinedStr), f"{path}:{call.lineno}"
