"""Holds what a method returns to the type that documents it."""

import functools
import types
import typing

_fields = functools.cache(typing.get_type_hints)


def problems(value, kind, path="result", variables=None):
    variables = variables or {}
    kind = variables.get(kind, kind)
    origin = typing.get_origin(kind) or kind
    arguments = typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        yield from min((list(problems(value, each, path)) for each in arguments), key=len)
    elif typing.is_typeddict(origin) and isinstance(value, dict):
        variables = dict(zip(getattr(origin, "__parameters__", ()), arguments, strict=True))
        fields = _fields(origin)
        yield from (f"{path} lacks {key}" for key in origin.__required_keys__ - value.keys())
        for key in fields.keys() & value.keys():
            yield from problems(value[key], fields[key], f"{path}.{key}", variables)
        # A benchmark's rows also hold the `by` column, and a stage of `run` its own keys.
        if origin.__name__ not in ("BiasRow", "BalancedRow", "Transitions", "PairedTest", "Result"):
            yield from (f"{path}.{key} has no type" for key in value.keys() - fields.keys())
    elif typing.is_typeddict(origin):
        yield f"{path} is {value!r}"
    elif not isinstance(value, (int, float) if origin is float else origin):
        yield f"{path} is {value!r}, and no {kind}"
    elif arguments:
        for key, inner in value.items() if origin is dict else enumerate(value):
            yield from problems(inner, arguments[-1], f"{path}[{key}]", variables)


def checked(method):
    @functools.wraps(method)
    def call(*arguments, **options):
        result = method(*arguments, **options)
        if method.__name__ == "table":
            return result
        assert list(problems(result, method.__annotations__["return"])) == []
        return result

    return call
