"""Finds the codebook, model settings and demo inputs that ship with the package."""

from pathlib import Path


def bundled(relative: str) -> Path:
    """A wheel carries these files inside the package; a checkout keeps them beside it."""
    package = Path(__file__).parent
    packed = package / "_bundled"
    return (packed if packed.is_dir() else package.parent) / relative
