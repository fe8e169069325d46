"""What the analyses last found, kept for the report and for exports."""


def __getattr__(name: str) -> object:  # MOVED
    from importlib import import_module

    return getattr(import_module(f"{__name__}.saved"), name)
