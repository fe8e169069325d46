"""Reads a TOML file into a validated model."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.errors import WorkbenchError


class Strict(BaseModel):
    """A misspelt key is an error, never a silently ignored setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Model = TypeVar("Model", bound=Strict)


def read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise WorkbenchError(f"{path} is missing. Restore it from a copy.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise WorkbenchError(
            f"{path} is not valid UTF-8 TOML: {error}. Correct it and try again."
        ) from None


def validate(model: type[Model], values: Mapping[str, object], where: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise WorkbenchError(f"{where}: {problems}. Correct it and try again.") from None


def _describe(problem: Any) -> str:
    # The value is left out: it could be a token pasted in by mistake.
    unknown = problem["type"] == "extra_forbidden"
    message = "no such setting" if unknown else problem["msg"].removeprefix("Value error, ")
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    return f"{key}: {message}" if key else message
