"""The behaviours that a study rates. They are data: no code names them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from workbench.hashing import digest
from workbench.tomlfile import Strict, read_toml, validate

# A behaviour's name is a control in the form and a key in results, beside these. The exports'
# columns are reserved in `study.columns`.
_RESERVED_NAMES = frozenset(
    {"id", "group", "transition", "created_at", "updated_at", "shared", "ignore"}
)

Scope = Literal["passage", "chain"]
"""Whether one passage is enough to show a behaviour, or it is a matter of the whole chain."""


class Behaviour(Strict):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    title: str = Field(min_length=1)
    definition: str = Field(min_length=1)
    yes_example: str = ""
    no_example: str = ""
    scope: Scope | None = None

    @property
    def version(self) -> str:
        """Changes with the definition's words, but not with how its lines are wrapped."""
        return "v" + digest(self.definition.split(), length=8)


class Codebook(Strict):
    instructions: str = ""
    content_warning: str = ""
    show_reference: bool = False
    """Whether raters and judges see an item's right answer."""
    behaviours: list[Behaviour] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        for name in self.names:
            if self.names.count(name) > 1:
                raise ValueError(f"two behaviours are named {name}")
            if name in _RESERVED_NAMES or name.endswith(
                ("_prob", "_version", "_basis", "_votes", "_notes")
            ):
                raise ValueError(f"the name {name} clashes with a column of the exports")
        return self

    @property
    def names(self) -> list[str]:
        return [behaviour.name for behaviour in self.behaviours]

    @property
    def versions(self) -> dict[str, str]:
        return {behaviour.name: behaviour.version for behaviour in self.behaviours}


def load_codebook(path: Path) -> Codebook:
    return validate(Codebook, read_toml(path), path)
