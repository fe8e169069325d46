"""Draws, the team, judges, and the ratings that count."""


def __getattr__(name: str) -> object:  # MOVED
    from importlib import import_module

    return getattr(import_module(f"{__name__}.current"), name)
