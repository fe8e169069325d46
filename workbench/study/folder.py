"""A study on disk: its settings, codebook, tables and lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from workbench import rows
from workbench.bundled import bundled
from workbench.codebook import load_codebook
from workbench.errors import WorkbenchError, brief, listing
from workbench.files.atomic import PARTIAL_FILES, write_text
from workbench.files.write import require_writable
from workbench.study import schemas
from workbench.study.settings import load_settings
from workbench.study.table import Table

PRESETS = ("default", "paper", "demo")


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
        tables = path / "tables"
        self.items = Table[rows.Item](tables / "items", schemas.ITEMS)
        self.runs = Table[rows.Run](tables / "runs", schemas.RUNS)
        self.chains = Table[rows.Chain](tables / "chains", schemas.CHAINS)
        self.frames = Table[rows.FrameRow](tables / "frames", schemas.FRAMES)
        self.ratings = Table[rows.Rating](tables / "ratings", schemas.RATINGS)
        self.labels = Table[rows.Label](tables / "labels", schemas.LABELS)
        self.label_notes = Table[rows.LabelNote](tables / "label_notes", schemas.LABEL_NOTES)
        self.evidence = Table[rows.Evidence](tables / "evidence", schemas.EVIDENCE)
        self.held_out = Table[rows.Label](tables / "held_out", schemas.LABELS)
        self.attention = Table[rows.AttentionRow](tables / "attention", schemas.ATTENTION)
        self.probes = Table[rows.StoredProbe](tables / "probes", schemas.PROBES)
        self.steering = Table[rows.SteeredAnswer](tables / "steering", schemas.STEERING)
        self.provenance = Table[rows.Provenance](tables / "provenance", schemas.PROVENANCE)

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

    def require_output(self, path: Path) -> None:
        require_writable(path)
        if path.resolve().is_relative_to((self.path / "tables").resolve()):
            raise WorkbenchError(
                f"{path} is among the study's own tables. Write it somewhere else."
            )

    def require_chains(self) -> None:
        if not self.chains.shards():
            raise WorkbenchError(
                "The study has no chains yet. "
                "Run `workbench generate` or `workbench import chains FILE` first."
            )


def create_study(path: Path, preset: str) -> None:
    if preset not in PRESETS:
        raise WorkbenchError(f"No preset is named {brief(preset)}. Use one of {listing(PRESETS)}.")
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
