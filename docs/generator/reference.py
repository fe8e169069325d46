"""Writes docs/reference.md from the commands, the settings and the docstrings."""

import ast
import inspect
import itertools
import json
import re
import typing
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jinja2
import typer.main
from pydantic import BaseModel

from workbench import Study, label_file, load_classifier
from workbench.cli import app
from workbench.results import agreement, corpus, prevalence
from workbench.study.settings import Settings

HERE = Path(__file__).parent
PAGE = HERE.parent / "reference.md"
_EVERYWHERE = ("--study", "--json")
_SHARED_BY = 4
_RESULTS = {
    "`benchmark`'s `rows[]`": corpus.ConditionFigures,
    "`agreement`'s `behaviours.NAME`": agreement.BehaviourAgreement,
    "`agreement`'s `judges.ANNOTATOR.NAME`": agreement.JudgeScores,
    "`prevalence`'s `overall.NAME`": prevalence.Share,
    "`compare`'s `behaviours.NAME`": prevalence.ShareDifference,
}


def reference() -> str:
    commands = dict(_commands(typer.main.get_command(app), ""))
    methods = {name: _method(command) for name, command in commands.items()}
    options = {name: _options(command) for name, command in commands.items()}
    uses = Counter(line for own in options.values() for line in own.values())
    shared = sorted(line for line, count in uses.items() if count >= _SHARED_BY)
    used = {method.__name__ for method in methods.values() if method}
    unused = [
        function
        for name, function in inspect.getmembers(Study, inspect.isfunction)
        if not name.startswith("_") and name not in used
    ]
    template = (HERE / "reference.md.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        commands=[
            _section(name, command, methods[name], options[name], shared)
            for name, command in commands.items()
        ],
        shared=shared,
        functions=[
            f"`{_call(function)}`: {_paragraphs(function)[0]}"
            for function in (*unused, label_file, load_classifier)
        ],
        results=[(place, _keys(kind)) for place, kind in _RESULTS.items()],
        settings=_settings(Settings, ""),
    )


def _commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for word in group.list_commands(None):
        command = group.commands[word]
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{word} ")
        else:
            yield prefix + word, command


def _method(command: Any) -> Callable | None:
    """The method of `Study` that the command was made of, or else the first that it calls."""
    if hasattr(command.callback, "method"):
        return command.callback.method
    called = re.search(r"Study(?:\(study\))?\.(\w+)\(", inspect.getsource(command.callback))
    return called and getattr(Study, called[1])


def _section(
    name: str, command: Any, method: Callable | None, options: dict[str, str], shared: list[str]
) -> dict[str, object]:
    arguments = [_metavar(each) for each in _parameters(command, "argument")]
    lines = [line for line in options.values() if line not in shared]
    if flags := [f"`{flag}`" for flag, line in options.items() if line in shared]:
        lines.append(f"[Shared](#shared-options): {', '.join(flags)}")
    returns = method and re.search(r"\bReturns .*?\.(?= |$)", " ".join(_paragraphs(method)))
    return {
        "name": name,
        "usage": " ".join(["workbench", name, *arguments]),
        "help": " ".join(command.help.split()),
        "options": [
            f"`{_metavar(each).strip('[]')}`: {each.help}"
            for each in _parameters(command, "argument")
            if each.help
        ]
        + lines,
        "python": method and f"`{_call(method)}`{' r' + returns[0][1:] if returns else ''}",
    }


def _parameters(command: Any, kind: str) -> list[Any]:
    return [each for each in command.params if each.param_type_name == kind and not each.hidden]


def _metavar(argument: Any) -> str:
    name = argument.metavar or argument.name.upper() + "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name.strip('[]')}]"


def _options(command: Any) -> dict[str, str]:
    """Each option's line, by its flag."""
    lines = {}
    for option in _parameters(command, "option"):
        flag = option.opts[0]
        if flag in _EVERYWHERE:
            continue
        kind = str(typing.get_type_hints(command.callback)[option.name])
        usual = "N" if "int" in kind else "X" if "float" in kind else option.name
        value = "" if option.is_flag else f" {option.metavar or usual.upper()}"
        python = "" if option.name == flag[2:].replace("-", "_") else f" (`{option.name}=`)"
        usage = " | ".join([flag, *option.secondary_opts]) + value
        lines[flag] = f"`{usage}`{python}" + (f": {option.help}" if option.help else "")
    return lines


def _call(function: Callable) -> str:
    """Its name and positional arguments, such as `Study.compare(first, second, …)`."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [
        "*" * (each.kind is each.VAR_POSITIONAL) + each.name
        for each in parameters
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.VAR_POSITIONAL)
    ]
    owner = "Study." * ("." in function.__qualname__)
    more = ["…"] if len(parameters) > len(named) else []
    return f"{owner}{function.__name__}({', '.join(named + more)})"


def _paragraphs(function: Callable) -> list[str]:
    """Of its docstring, without the indented example."""
    parts = (inspect.getdoc(function) or "").split("\n\n")
    return [" ".join(part.split()) for part in parts if not part.startswith("    ")]


def _meanings(kind: type) -> dict[str, str]:
    """Its fields' docstrings."""
    body = ast.parse(inspect.getsource(kind)).body[0].body
    return {
        field.target.id: " ".join(after.value.value.split())
        for field, after in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _keys(kind: type) -> str:
    meanings = _meanings(kind)
    plain = ", ".join(f"`{name}`" for name in kind.__annotations__ if name not in meanings)
    return "\n".join([f"- {plain}", *(f"- `{name}`: {text}" for name, text in meanings.items())])


def _settings(model: type[BaseModel], prefix: str) -> Iterator[tuple[str, str, str]]:
    meanings = _meanings(model)
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *typing.get_args(field.annotation))
        inner = next((each for each in kinds if hasattr(each, "model_fields")), None)
        if inner:
            is_list = inner is not field.annotation
            yield from _settings(inner, f"[[{name}]] " if is_list else f"{name}.")
        elif not field.exclude:
            unset = field.is_required() or field.default is None
            default = "" if unset else f"`{json.dumps(field.default, ensure_ascii=False)}`"
            yield prefix + name, default, meanings.get(name, "")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
