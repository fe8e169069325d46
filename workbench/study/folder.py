"""A study on disk: its settings, codebook, tables and lock."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from filelock import FileLock, Timeout

from workbench import rows
from workbench.bundled import bundled
from workbench.codebook import load_codebook
from workbench.errors import WorkbenchError, brief, choices
from workbench.study.columns import require_usable
from workbench.study.history import History, HistoryReader, Step
from workbench.study.settings import load_settings
from workbench.study.storage import schemas
from workbench.study.storage.atomic import PARTIAL_FILES, read_json, write_text
from workbench.study.storage.shards import shards_in, values_of
from workbench.study.table import Chains, Table

PRESETS = ("default", "paper", "demo")

JUDGE_JOURNAL = "judge-journal.jsonl"


class StudyFolder:
    def __init__(self, path: Path) -> None:
        if not (path / "study.toml").is_file():
            raise WorkbenchError(
                f"{path.resolve()} is not a study: it has no study.toml. "
                "Name one with --study DIR, or make one with `workbench init DIR`."
            )
        self.path = path
        self.settings = load_settings(path / "study.toml")
        self.codebook = load_codebook(path / "codebook.toml")
        self._open_tables(HistoryReader(path / "tables"))
        require_usable(self.codebook, path / "codebook.toml", self._is_in_use)

    @property
    def history(self) -> History:
        return self._history()

    def supposing(self, withdrawn: Collection[Step]) -> "StudyFolder":
        """A view of the study as it would be without these entries, for reading."""
        other = copy(self)
        history = self.history.supposing(withdrawn)
        other._open_tables(lambda: history)
        return other

    def _open_tables(self, history: Callable[[], History]) -> None:
        tables = self.path / "tables"
        self._history = history
        self.undos = Table[rows.Undo](tables / "undos", schemas.UNDOS, history)
        self.items = Table[rows.Item](tables / "items", schemas.ITEMS, history)
        self.runs = Table[rows.Run](tables / "runs", schemas.RUNS, history)
        self.chains = Chains(tables / "chains", schemas.CHAINS, history)
        self.chains.added = Table(tables / "columns", schemas.ADDED_CELLS, history)
        self.frames = Table[rows.FrameRow](tables / "frames", schemas.FRAMES, history)
        self.ratings = Table[rows.Rating](tables / "ratings", schemas.RATINGS, history)
        self.skips = Table[rows.Skip](tables / "skips", schemas.SKIPS, history)
        self.labels = Table[rows.Label](tables / "labels", schemas.LABELS, history)
        self.label_notes = Table[rows.LabelNote](
            tables / "label_notes", schemas.LABEL_NOTES, history
        )
        self.evidence = Table[rows.Evidence](tables / "evidence", schemas.EVIDENCE, history)
        self.verdicts = Table[rows.Verdict](tables / "verdicts", schemas.VERDICTS, history)
        self.held_out = Table[rows.Label](tables / "held_out", schemas.LABELS, history)
        self.attention = Table[rows.AttentionRow](tables / "attention", schemas.ATTENTION, history)
        self.probes = Table[rows.StoredProbe](tables / "probes", schemas.PROBES, history)
        self.steering = Table[rows.SteeredAnswer](tables / "steering", schemas.STEERING, history)
        self.interventions = Table[rows.Intervened](
            tables / "interventions", schemas.INTERVENTIONS, history
        )
        self.provenance = Table[rows.Provenance](tables / "provenance", schemas.PROVENANCE, history)

    def labels_of(self, chain_ids: set[str]) -> rows.Outdated | None:
        """The record by which a history entry outdates these chains' labels, if there are any."""
        tables = (self.labels, self.label_notes, self.held_out)
        last = {t.path.name: int(shard.stem) for t in tables for shard in t.shards()[-1:]}
        return {"chains": sorted(chain_ids), "shards": last} if chain_ids and last else None

    def _is_in_use(self, behaviour: str) -> bool:
        """Whether it has ratings, or is on a form that has been pushed."""
        team = self.path / "label-studio.json"
        projects = read_json(team)["projects"] if team.exists() else []
        rated = values_of(shards_in(self.ratings.path), "behaviour")
        return behaviour in rated or any(behaviour in each["versions"] for each in projects)

    @contextmanager
    def writing(self, dry_run: bool = False) -> Iterator[None]:
        """Hold the writer's lock. The operating system frees it if the process dies."""
        if dry_run:
            yield
            return
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise WorkbenchError(
                f"Another command is writing to {self.path.resolve()}. "
                "Wait for it to end, or stop it, and try again."
            ) from None
        try:
            for leftover in self.path.glob(f"tables/*/{PARTIAL_FILES}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def require_chains(self) -> None:
        if not self.chains.shards():
            raise WorkbenchError(
                "The study has no chains yet. "
                "Run `workbench generate` or `workbench import chains FILE` first."
            )


def create_study(path: Path, preset: str) -> None:
    if preset not in PRESETS:
        raise WorkbenchError(f"No preset is named {brief(preset)}. Use one of {choices(PRESETS)}.")
    if (path / "study.toml").exists():
        raise WorkbenchError(f"{path} is a study already. Use it, or choose another folder.")
    if path.is_file():
        raise WorkbenchError(f"{path} is a file. Choose a folder for the study.")
    # study.toml goes last, since it is what makes the folder a study.
    for name, source in [
        ("codebook.toml", "annotation_configs/codebook.toml"),
        ("study.toml", f"models/{preset}.toml"),
    ]:
        if not (path / name).exists():
            write_text(path / name, bundled(source).read_text(encoding="utf-8"))
