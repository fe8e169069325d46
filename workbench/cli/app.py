"""Makes a command of a method of `Study`, whose signature gives the types and the defaults."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Context, Option, Typer
from typer.core import TyperGroup

from workbench.api.base import ReadOptions
from workbench.api.study import Study, view_of
from workbench.cli.output import finish
from workbench.errors import WorkbenchError, brief
from workbench.results import Result

_ORDER = (
    "demo init items generate import runs benchmark search show sample studio annotators push pull "
    "agreement adjudicate judge train classifiers label prevalence compare discover intervene "
    "attention probe steer contrast report export status history undo run"
)
HERE = Path()
Folder = Annotated[Path, Option("--study", metavar="DIR", help="The study's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


class _InStudyOrder(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER.split().index)


app = Typer(
    cls=_InStudyOrder,
    help="Generate, annotate and classify the reasoning chains of language models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, tokens included.
    rich_markup_mode=None,
)
_GROUPS = {"": app}


class Arg(NamedTuple):
    """How the command line shows a parameter. A plain string stands for its help."""

    help: str = ""
    metavar: str | None = None
    flag: str | None = None
    """By default, the parameter's name."""


@dataclass
class Call:
    """What the user typed, as the method's arguments."""

    method: str
    study: Path
    json: bool
    arguments: list[Any]
    options: dict[str, Any]
    leftover: list[str]

    def run(self, **changes: Any) -> Result:
        return getattr(Study(self.study), self.method)(*self.arguments, **self.options | changes)


def group(name: str, help: str, *, lists: bool = False) -> None:
    """Declare a group of commands. With `lists`, the group's name alone runs its `list`."""
    _GROUPS[name] = own = Typer(help=help, no_args_is_help=not lists)
    app.add_typer(own, name=name)

    def default(context: Context, study: Folder = HERE, json: Json = False) -> None:
        if context.invoked_subcommand is None:
            listing: Any = next(c.callback for c in own.registered_commands if c.name == "list")
            listing(context, study, json)
        elif study != HERE or json:
            context.fail(f"Put the options after `{context.invoked_subcommand}`.")

    if lists:
        own.callback(invoke_without_command=True)(default)


def command(
    words: str,
    method: Callable[..., Any],
    help: str,
    /,
    *,
    then: str | Callable[[Any], str] = "status",
    calls: Callable[[Call], Result] = Call.run,
    takes_leftover: bool = False,
    **shown: Arg | str,
) -> None:
    """Declare the command `words`. `shown` has the help of each parameter that it takes.

    `then` is the command to suggest next, or a function that chooses it from the result. `calls`
    replaces the plain call of the method, for a command that has to adjust its arguments.
    """
    args = {name: Arg(arg) if isinstance(arg, str) else arg for name, arg in shown.items()}
    known = {
        name: Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in ReadOptions.__annotations__.items()
    } | dict(signature(method).parameters)

    def callback(context: Context, study: Path, json: bool, **values: Any) -> None:
        call = Call(method.__name__, study, json, [], {}, context.args)
        for name, arg in args.items():
            if (value := values[name]) is None or value == []:
                continue
            if known[name].kind is not Parameter.KEYWORD_ONLY:
                call.arguments += value if isinstance(value, list) else [value]
            elif Mapping in _types(known[name].annotation):
                call.options[name] = _pairs(arg, value)
            else:
                call.options[name] = value
        result = calls(call)
        wanted = then if isinstance(then, str) else then(result)
        finish(view_of(method.__name__), result, json, study, wanted)

    parameters = [
        Parameter("context", Parameter.KEYWORD_ONLY, annotation=Context),
        *(_for_typer(known[name], arg) for name, arg in args.items()),
        Parameter("study", Parameter.KEYWORD_ONLY, default=HERE, annotation=Folder),
        Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=Json),
    ]
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(callback).update(__signature__=Signature(parameters), method=method)
    parent, _, name = words.rpartition(" ")
    settings = {"allow_extra_args": takes_leftover}
    _GROUPS[parent].command(name, help=help, context_settings=settings)(callback)


def _for_typer(parameter: Parameter, arg: Arg) -> Parameter:
    types = set(_types(parameter.annotation))
    kind: Any = next((each for each in (bool, int, float) if each in types), str)
    default = None if parameter.default == () else parameter.default
    repeats = bool(types & {Sequence, Mapping})
    if repeats or parameter.kind is Parameter.VAR_POSITIONAL:
        kind = list[kind]
    if parameter.kind is Parameter.KEYWORD_ONLY:
        flag = arg.flag or "--" + parameter.name.replace("_", "-")
        info = Option(flag, metavar=arg.metavar, help=arg.help + " Repeatable." * repeats)
    else:
        default = None if (arg.metavar or "").startswith("[") else default
        info = Argument(metavar=arg.metavar, help=arg.help)
    annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _types(annotation: Any) -> Iterator[Any]:
    yield typing.get_origin(annotation) or annotation
    for inner in typing.get_args(annotation):
        yield from _types(inner)


def _pairs(arg: Arg, given: list[str]) -> dict[str, str]:
    """The user's own words may hold an =, and ours never do."""
    if malformed := [pair for pair in given if "=" not in pair]:
        raise WorkbenchError(f"Expected {arg.flag} {arg.metavar}, found {brief(malformed[0])}.")
    split = str.rsplit if str(arg.metavar).startswith("THEIRS") else str.split
    return dict(split(pair, "=", 1) for pair in given)
