"""What attention, probes and steering last found, kept for the report and for exports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from workbench.files.atomic import read_json, write_json
from workbench.results import Result
from workbench.results.internals import Contrast, RunAttention, RunProbes, RunSteering
from workbench.study.folder import StudyFolder

Found = TypeVar("Found", bound=Result)


@dataclass(frozen=True)
class SavedResults(Generic[Found]):
    stage: str

    def load(self, study: StudyFolder) -> list[Found]:
        return read_json(path) if (path := self._path(study)).exists() else []

    def save(self, study: StudyFolder, result: Found) -> None:
        """Replaces the one for the same run and condition. Needs the study's lock."""
        kept = {_key(each): each for each in [*self.load(study), result]}
        write_json(self._path(study), [kept[key] for key in sorted(kept)])

    def _path(self, study: StudyFolder) -> Path:
        return study.path / "results" / f"{self.stage}.json"


ATTENTION = SavedResults[RunAttention]("attention")
PROBES = SavedResults[RunProbes]("probe")
STEERING = SavedResults[RunSteering]("steer")
CONTRASTS = SavedResults[Contrast]("contrast")


def _key(result: Result) -> tuple[str, str]:
    return str(result.get("run", "")), str(result.get("condition", ""))
