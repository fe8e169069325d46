"""The history, and what an undo did."""

import shlex
from collections.abc import Iterator

from workbench.presentation.blocks import Blocks
from workbench.presentation.context import Context
from workbench.presentation.table import Table, names, texts
from workbench.results.study import Listed, Logged, Undone

_FLAGS = {"mapping": "map", "sheets": "sheet"}
_UNITS = {
    "items": "items",
    "sample": "drawn",
    "pull": "ratings",
    "judge": "ratings",
    "import evidence": "spans",
    "import columns": "chains",
}


def logged(result: Logged, context: Context) -> Blocks:
    if not (entries := result["entries"]):
        yield "Nothing has been imported, pulled or drawn yet."
    yield Table(
        names("", (each["number"] for each in entries)),
        names("when (UTC)", ((each["at"] or "")[:16].replace("T", " ") for each in entries)),
        names("command", map(_command, entries)),
        texts("added", map(_added, entries)),
        texts("", map(_state, entries)),
    )


def undone(result: Undone, context: Context) -> Blocks:
    yield from result["depends"]
    verbs = ("Would withdraw", "Would restore") if result["dry_run"] else ("Withdrew", "Restored")
    for verb, entries in zip(verbs, (result["withdrawn"], result["restored"]), strict=True):
        for each in entries:
            yield f"{verb} entry {each['number']}, `{_command(each)}`: {_added(each)}."
    if result["number"]:
        yield f"Nothing is erased: `workbench undo {result['number']}` takes this back."


def _command(entry: Listed) -> str:
    undone = map(str, entry["withdraws"]) if entry["command"] == "undo" else ()
    options = dict(entry["options"] or {})
    benchmark = [str(options.pop("benchmark"))] if "benchmark" in options else []
    flags = (word for name, value in options.items() for word in _flag(name, value))
    return " ".join(
        [entry["command"], *map(shlex.quote, [*undone, *benchmark, *entry["files"], *flags])]
    )


def _flag(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [f"{theirs}={ours}" for theirs, ours in value.items()]
    for each in value if isinstance(value, list) else [value]:
        yield "--" + _FLAGS.get(name, name).replace("_", "-")
        if each is not True:
            yield str(each)


def _added(entry: Listed) -> str:
    command = entry["command"]
    return (
        ""
        if command == "undo"
        else f"{entry['added']:,} {_UNITS.get(command, command.split()[-1])}"
    )


def _state(entry: Listed) -> str:
    if entry["withdrawn_by"]:
        return f"withdrawn by {entry['withdrawn_by']}"
    replaced = entry["withdraws"] if entry["command"] != "undo" else []
    return f"replaces {', '.join(map(str, replaced))}" if replaced else ""
