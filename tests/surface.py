"""All that a program can rely on: signatures, commands, flags, JSON keys and export columns."""

import inspect

import typer.main
from helpers import ROOT

import workbench
from workbench.classifiers.labelling.in_memory import Classifier
from workbench.cli import app

PINNED = ROOT / "tests" / "frozen" / "surface.txt"
STUDIO_METHODS = (
    "start_studio",
    "stop_studio",
    "add_annotators",
    "remove_annotators",
    "push",
    "pull",
    "adjudicate",
)


def pinned():
    """What the released manual shows. A release adds its lines; nothing else needs a pin."""
    return set(PINNED.read_text().splitlines())


def needs_studio(line):
    return line.partition(".")[0] in STUDIO_METHODS


def commands(command=None, name="workbench"):
    command = command or typer.main.get_command(app)
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def flags(command):
    names = (name for each in command.params for name in [*each.opts, *each.secondary_opts])
    return [name for name in names if name.startswith("--")]


def declared():
    functions = {
        f"Study.{n}": f for n, f in inspect.getmembers(workbench.Study, callable) if n[0] != "_"
    }
    for name, function in (
        functions
        | {"Classifier.predict": Classifier.predict}
        | {name: getattr(workbench, name) for name in ("Study", "label_file", "load_classifier")}
    ).items():
        yield name
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            default = "" if each.default is each.empty else f"={each.default!r}"
            if each.kind is each.VAR_KEYWORD:
                keywords = each.annotation.__args__[0].__annotations__
                yield from (f"{name}({keyword}=None)" for keyword in keywords)
            elif each.kind is each.KEYWORD_ONLY:
                yield f"{name}({each.name}{default})"
            elif each.name != "self":
                yield f"{name}({place}: {each.name}{default})"
    for name, command in commands():
        yield name
        yield from (f"{name} {flag}" for flag in flags(command))


def keys(value, path):
    """Keys that are ids or numbers are data, and become `*`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            name = (
                key
                if str(key).isidentifier() and not any(map(str.isdigit, key[2:].replace("f1", "")))
                else "*"
            )
            yield f"{path}.{name}"
            yield from keys(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")
