"""What attention, probes and steering last found, kept for the report and for exports."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from workbench.errors import Notice
from workbench.results import Result
from workbench.results.internals import Contrast, RunAttention, RunProbes, RunSteering
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json

Found = TypeVar("Found", bound=Result)


@dataclass(frozen=True)
class SavedResults(Generic[Found]):
    stage: str

    def load(self, study: StudyFolder) -> list[Found]:
        saved = [{k: v for k, v in each.items() if k != "history"} for each in self._read(study)]
        for each in saved:
            each["warnings"] = [Notice("stored", text) for text in each.get("warnings", ())]
        return cast(list[Found], saved)

    def history_lengths(self, study: StudyFolder) -> list[int | None]:
        """How many entries the study's history had when each was saved."""
        return [each.get("history") for each in self._read(study)]

    def save(self, study: StudyFolder, result: Found) -> None:
        """Replaces the one for the same run and condition. Needs the study's lock."""
        new = {**result, "history": len(study.history.steps)}
        kept = {_key(each): each for each in [*self._read(study), new]}
        write_json(self._path(study), [kept[key] for key in sorted(kept)])

    def _read(self, study: StudyFolder) -> list[Mapping[str, Any]]:
        return read_json(path) if (path := self._path(study)).exists() else []

    def _path(self, study: StudyFolder) -> Path:
        return study.path / "results" / f"{self.stage}.json"


ATTENTION = SavedResults[RunAttention]("attention")
PROBES = SavedResults[RunProbes]("probe")
STEERING = SavedResults[RunSteering]("steer")
CONTRASTS = SavedResults[Contrast]("contrast")


def _key(result: Mapping[str, object]) -> tuple[str, str]:
    return str(result.get("run", "")), str(result.get("condition", ""))
