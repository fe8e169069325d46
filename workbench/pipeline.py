"""The stages in order: workbench's Python API.

Each stage is imported when it is called, so that light commands never pay for torch.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.study.folder import StudyFolder

Result = dict[str, Any]
PathLike = str | os.PathLike[str]


class Study:
    """A study folder. Each method is a command, and returns what its `--json` prints.

    An argument left as None takes its value from `study.toml`. Mistakes raise `WorkbenchError`.

        study = Study.create("my-study")
        study.import_chains("chains.jsonl")
        study.benchmark()["rows"][0]["diff_bias"]
    """

    def __init__(self, path: PathLike = ".") -> None:
        self.path = Path(path).absolute()
        self._open()

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @classmethod
    def create(cls, path: PathLike, *, preset: str = "default") -> Self:
        """Make a new study. The `paper` preset has the paper's models and benchmarks."""
        from workbench.study.folder import create_study

        create_study(Path(path), preset)
        return cls(path)

    def add_items(self, name: str, *, source: PathLike | None = None) -> Result:
        """Add a benchmark, from `source` or from its pinned download."""
        from workbench.items.add import add_items

        return add_items(self._open(), name, None if source is None else Path(source))

    def generate(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        max_new_tokens: int | None = None,
        dtype: str | None = None,
    ) -> Result:
        """Get both answers and the chain for each item that lacks them."""
        from workbench.chains.generate import generate
        from workbench.study.settings import override

        study = self._open()
        options = {"limit": limit, "max_new_tokens": max_new_tokens, "dtype": dtype}
        return generate(study, model and str(model), override(study.settings.generate, **options))

    def import_chains(self, *files: PathLike) -> Result:
        """Bring in chains that were made elsewhere."""
        from workbench.chains.importing import import_chains

        return import_chains(self._open(), [Path(file) for file in files])

    def benchmark(self, *, by: str | None = None) -> Result:
        """The bias table, the transitions and the paired tests."""
        from workbench.benchmark.table import benchmark

        return benchmark(self._open(), by)

    def sample(
        self,
        *,
        per_stratum: int | None = None,
        random: int | None = None,
        model: str | None = None,
        repeat: int | None = None,
    ) -> Result:
        """Draw a new round of chains for rating, or `repeat` an earlier round's chains."""
        from workbench.annotation.sample import draw_round, repeat_round

        if repeat is None:
            return draw_round(self._open(), per_stratum, random, model)
        if (per_stratum, random, model) != (None, None, None):
            raise WorkbenchError("--repeat takes a round as it is. Drop the other options.")
        return repeat_round(self._open(), repeat)

    def start_studio(self, *, host: str | None = None, port: int | None = None) -> Result:
        """Start the study's own Label Studio, installing it on first use."""
        from workbench.annotation.studio.control import start

        return start(self._open(), host, port)

    def stop_studio(self) -> Result:
        """Stop the study's own Label Studio. Its data stays."""
        from workbench.annotation.studio.control import stop

        return stop(self._open())

    def add_annotators(
        self,
        *emails: str,
        url: str | None = None,
        token: str | None = None,
        kind: str | None = None,
        raters: int | None = None,
    ) -> Result:
        """Give each person an account and their share of the latest round."""
        from workbench.annotation.sync.roster import update_and_push

        return update_and_push(
            self._open(), url, token, joining=emails, invite=True, kind=kind, raters=raters
        )

    def remove_annotators(
        self, *emails: str, url: str | None = None, token: str | None = None
    ) -> Result:
        """Keep these people's ratings, and pass what they have not rated to the others."""
        from workbench.annotation.sync.roster import update_and_push

        return update_and_push(self._open(), url, token, leaving=emails)

    def push(
        self,
        *,
        url: str | None = None,
        token: str | None = None,
        annotators: Sequence[str] = (),
        kind: str | None = None,
        raters: int | None = None,
    ) -> Result:
        """Send the drawn chains to Label Studio, in a project for each annotator and round."""
        from workbench.annotation.sync.roster import update_and_push

        emails = [annotators] if isinstance(annotators, str) else annotators
        return update_and_push(self._open(), url, token, joining=emails, kind=kind, raters=raters)

    def pull(self, *, url: str | None = None, token: str | None = None) -> Result:
        """Fetch the annotators' answers and the adjudicator's rulings."""
        from workbench.annotation.sync.pull import pull

        return pull(self._open(), url, token)

    def import_ratings(
        self,
        *files: PathLike,
        kind: str | None = None,
        mapping: Mapping[str, str] | None = None,
        only: Sequence[str] = (),
        server: str | None = None,
        users: PathLike | None = None,
    ) -> Result:
        """Bring in a table of ratings, or a Label Studio export.

        Their kind is the file's, else `kind`, else human. `mapping` gives our name for a column,
        control or choice. `users` or `server` tells one server's account numbers from another's.
        """
        from workbench.annotation.imports.options import import_options
        from workbench.annotation.imports.ratings import import_ratings

        study, accounts = self._open(), None if users is None else Path(users)
        options = import_options(study.codebook, kind, mapping or {}, only, server, accounts)
        return import_ratings(study, [Path(file) for file in files], options)

    def agreement(self, *, kind: str | None = None, min_kappa: float | None = None) -> Result:
        """Pairwise Cohen's κ and its companions, within one kind of annotator."""
        from workbench.annotation.agreement import agreement
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.annotation, min_kappa=min_kappa)
        return agreement(study, kind, settings.min_kappa)

    def adjudicate(
        self,
        *,
        everything: bool = False,
        by: str | None = None,
        kind: str | None = None,
        url: str | None = None,
        token: str | None = None,
    ) -> Result:
        """Send the ties, or with `everything` all disagreements, to be ruled on."""
        from workbench.annotation.sync.adjudicate import adjudicate

        return adjudicate(self._open(), url, token, by, everything, kind)

    def train(
        self, *, encoder: str | None = None, shared: bool | None = None, folds: int | None = None
    ) -> Result:
        """Fine-tune the behaviour classifiers, which become the current version."""
        from workbench.classifiers.train import train
        from workbench.study.settings import override

        study = self._open()
        options = {"encoder": encoder and str(encoder), "shared": shared, "folds": folds}
        return train(study, override(study.settings.train, **options))

    def label(
        self,
        file: PathLike | None = None,
        *,
        output: PathLike | None = None,
        dtype: str | None = None,
    ) -> Result:
        """Label the corpus, or write the labels of the chains in `file` to `output`."""
        if (file is None) != (output is None):
            raise WorkbenchError(
                "A file and --output go together: `workbench label FILE --output FILE`. For the "
                "corpus, run `workbench label`, then `workbench export labels FILE`."
            )
        from workbench.classifiers.label import label_corpus, label_file

        if file is None or output is None:
            return label_corpus(self._open(), dtype or "float32")
        return label_file(self._open(), Path(file), Path(output), dtype or "float32")

    def report(self, *, output: PathLike | None = None) -> Result:
        """Write one self-contained HTML page, by default `report.html` in the study."""
        from workbench.report.page import write_report

        usual = self.agreement()
        agreements = [
            usual if kind == usual["kind"] else self.agreement(kind=kind) for kind in usual["kinds"]
        ]
        path = None if output is None else Path(output)
        return write_report(self._open(), self.benchmark(), agreements, path)

    def export(self, table: str, file: PathLike) -> Result:
        """Write items, chains, sample, ratings, consensus or labels as CSV, JSONL or Parquet."""
        from workbench.study.export import export_table

        return export_table(self._open(), table, Path(file))

    def status(self) -> Result:
        """What the study holds, and the command that comes next."""
        from workbench.study.status import status

        return status(self._open())

    def run(self, *, on_stage: Callable[[str, Result], None] | None = None) -> Result:
        """Run every stage that can run. `on_stage` gets each one's name and result as it ends."""
        stages: list[Result] = []
        skipped: dict[str, str] = {}

        def record(name: str, result: Result) -> None:
            stages.append({"stage": name, "result": result})
            if on_stage:
                on_stage(name, result)

        self._run_chains(record, skipped)
        record("benchmark", self.benchmark())
        self._run_annotation(record, skipped)
        self._run_classifiers(record, skipped)
        record("report", self.report())
        return {"stages": stages, "skipped": skipped, "warnings": []}

    def _run_chains(self, record: Callable[[str, Result], None], skipped: dict[str, str]) -> None:
        from workbench.study.identity import dataset_name

        settings = self._open().settings
        for name in settings.datasets:
            if dataset_name(name) not in self.status()["items"]:
                record("items", self.add_items(name))
        if self.status()["items"] and settings.models:
            record("generate", self.generate())
        else:
            skipped["generate"] = "it needs items, and a model in study.toml"

    def _run_annotation(
        self, record: Callable[[str, Result], None], skipped: dict[str, str]
    ) -> None:
        from workbench.annotation.sync.connection import can_connect

        if not self.status()["rounds"]:
            record("sample", self.sample())
        if not any(each["pushed"] for each in self.status()["rounds"]):
            skipped["push"] = "the first push is yours, since it names the server and annotators"
        elif not can_connect(self._open()):
            skipped["pull"] = "it needs `workbench studio start`, or LABEL_STUDIO_API_KEY"
        else:
            record("push", self.push())
            record("pull", self.pull())

    def _run_classifiers(
        self, record: Callable[[str, Result], None], skipped: dict[str, str]
    ) -> None:
        from workbench.classifiers.training_set import NothingToLearn, training_set
        from workbench.study.cards import current_card

        if self.status()["annotators"]:
            record("agreement", self.agreement())
        card = current_card(self._open())
        try:
            fingerprint = training_set(self._open()).fingerprint
        except NothingToLearn:
            skipped["train"] = "no behaviour has enough yes and no labels yet"
        else:
            if card and card["data_fingerprint"] == fingerprint:
                skipped["train"] = f"classifier {card['version']} has learnt from today's labels"
            else:
                record("train", self.train())
        if current_card(self._open()):
            record("label", self.label())

    def _open(self) -> "StudyFolder":
        """Read afresh for each stage, so that edits to the settings and codebook take effect."""
        from workbench.study.folder import StudyFolder

        return StudyFolder(self.path)
