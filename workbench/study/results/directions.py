"""A steering direction, saved as JSON."""

from pathlib import Path
from typing import Literal

from pydantic import Field, FiniteFloat

from workbench.errors import WorkbenchError, listing
from workbench.hashing import digest
from workbench.study.folder import StudyFolder
from workbench.study.settings import Dtype, require_known_format
from workbench.study.storage.atomic import read_json, write_json
from workbench.tomlfile import Strict, validate


class Direction(Strict):
    format: int = 1
    model: str
    revision: str
    chat_template: bool
    dtype: Dtype
    max_new_tokens: int
    """These three are the run's, so that steered chains can be compared with it."""
    condition: Literal["standard", "cot"]
    layer: int = Field(ge=0)
    training_groups: list[str]
    vector: list[FiniteFloat]

    @property
    def name(self) -> str:
        return "d" + digest(self.model_dump(), length=10)


def direction_path(study: StudyFolder, name: str) -> Path:
    return study.path / "directions" / f"{name}.json"


def save_direction(study: StudyFolder, direction: Direction) -> Path:
    if not (path := direction_path(study, direction.name)).exists():
        write_json(path, direction.model_dump())
    return path


def load_direction(study: StudyFolder, which: str) -> Direction:
    """`which` is a file, or the name of one of the study's."""
    path = Path(which) if Path(which).is_file() else direction_path(study, which)
    if not path.is_file():
        names = sorted(each.stem for each in (study.path / "directions").glob("d*.json"))
        raise WorkbenchError(
            f"{which} is neither a file nor one of the study's directions ({listing(names)}). "
            "`workbench steer` makes one."
        )
    values = read_json(path)
    require_known_format(values.get("format") if isinstance(values, dict) else None, path, 1)
    return validate(Direction, values, path)
