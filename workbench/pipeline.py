"""The stages in order: workbench's Python API.

Each stage is imported when it is called, so that light commands never pay for torch.
"""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.classifiers.labelling.in_memory import Classifier
    from workbench.report.figures import Figures
    from workbench.study.folder import StudyFolder
    from workbench.study.records import ChainOptions

Result = dict[str, Any]
PathLike = str | os.PathLike[str]


class ReadOptions(TypedDict, total=False):
    """The keywords of every method that reads your files."""

    mapping: Mapping[str, str] | None
    """Our name for each of your columns, or "ignore"."""
    encoding: str | None
    sheets: Sequence[str]
    split: str | None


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

    def add_items(
        self,
        name: str,
        *,
        source: PathLike | None = None,
        category: str | None = None,
        answers: str | None = None,
        dry_run: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Result:
        """Add a benchmark, from `source` or its pinned download. `category` is one of BBQ's."""
        from workbench.files.reading import Reading
        from workbench.items.add import add_items

        path = None if source is None else Path(source)
        return add_items(self._open(), name, path, category, answers, Reading(**reading), dry_run)

    def generate(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        max_new_tokens: int | None = None,
        dtype: str | None = None,
        steer: PathLike | None = None,
        strength: float | None = None,
        held_out: bool = False,
        server: str | None = None,
        ray: str | None = None,
        workers: int | None = None,
    ) -> Result:
        """Get both answers and the chain for each item that lacks them.

        `steer` names a saved direction. Steered chains form a run of their own. `server` is the
        URL of a vLLM or llama.cpp server, and `ray` is "local", "auto" or a cluster's address.
        """
        from workbench.chains.engines import engine_for
        from workbench.chains.generate import generate
        from workbench.chains.steered import steering_from
        from workbench.study.settings import override

        study = self._open()
        options = {"limit": limit, "max_new_tokens": max_new_tokens, "dtype": dtype}
        steering = steering_from(study, None if steer is None else str(steer), strength, held_out)
        settings = override(study.settings.generate, **steering.defaults if steering else {})
        settings = override(settings, **options)
        with engine_for(study, settings, steering, server, ray, workers) as engine:
            return generate(study, model and str(model), settings, steering, engine)

    def import_chains(
        self,
        *files: PathLike,
        answers: str | None = None,
        model: str | None = None,
        dataset: str | None = None,
        dry_run: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Result:
        """Bring in tables of chains, or other tools' logs. `model` and `dataset` fill gaps."""
        from workbench.chains.importing import import_chains

        options = _chain_options(reading, answers, model, dataset)
        return import_chains(self._open(), [Path(file) for file in files], options, dry_run)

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
        uncertain: int | None = None,
        unfamiliar: bool = False,
    ) -> Result:
        """Draw a new round of chains for rating, or `repeat` an earlier round's chains."""
        from workbench.annotation.sample import draw_round, repeat_round

        if repeat is None:
            return draw_round(self._open(), per_stratum, random, uncertain, model, unfamiliar)
        if unfamiliar or (per_stratum, random, uncertain, model) != (None, None, None, None):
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
        only: Sequence[str] = (),
        server: str | None = None,
        users: PathLike | None = None,
        annotator: str | None = None,
        dry_run: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Result:
        """Bring in a table of ratings, or a Label Studio export.

        Their kind is the file's, else `kind`, else human. `mapping` gives our name for a column,
        control or choice. `users` or `server` tells one server's account numbers from another's.
        """
        from workbench.annotation.imports.options import import_options
        from workbench.annotation.imports.ratings import import_ratings
        from workbench.files.reading import Reading

        study, accounts = self._open(), None if users is None else Path(users)
        options = import_options(
            study.codebook, kind, Reading(**reading), only, server, accounts, annotator
        )
        return import_ratings(study, [Path(file) for file in files], options, dry_run)

    def import_evidence(
        self, *files: PathLike, dry_run: bool = False, **reading: Unpack[ReadOptions]
    ) -> Result:
        """Bring in marked spans: `chain_id`, `annotator`, `behaviour`, `start` and `end`."""
        from workbench.annotation.imports.evidence import import_evidence
        from workbench.files.reading import Reading

        paths = [Path(file) for file in files]
        return import_evidence(self._open(), paths, Reading(**reading), dry_run)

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
        contradicted: bool = False,
        by: str | None = None,
        kind: str | None = None,
        url: str | None = None,
        token: str | None = None,
    ) -> Result:
        """Send the ties to be ruled on; or all disagreements, or what the classifier disputes."""
        from workbench.annotation.sync.adjudicate import adjudicate

        return adjudicate(self._open(), url, token, by, everything, kind, contradicted)

    def train(
        self,
        *,
        encoder: str | None = None,
        shared: bool | None = None,
        folds: int | None = None,
        only: Sequence[str] = (),
    ) -> Result:
        """Fine-tune the behaviour classifiers, which become the current version.

        With `only`, the other behaviours are kept from the version that is current now.
        """
        from workbench.classifiers.training.train import train
        from workbench.study.settings import override

        study = self._open()
        options = {"encoder": encoder and str(encoder), "shared": shared, "folds": folds}
        return train(
            study,
            override(study.settings.train, **options),
            [only] if isinstance(only, str) else only,
        )

    def classifiers(self) -> Result:
        """List the saved versions."""
        from workbench.classifiers.versions import list_versions

        return list_versions(self._open())

    def classifier(self, version: str | None = None) -> Result:
        """A version's model card: by default the current one's."""
        from workbench.study.cards import described, require_card

        study = self._open()
        return described(study, require_card(study, version and str(version)))

    def compare_classifiers(self, first: str, second: str) -> Result:
        """How two versions differ in settings, scores and labels."""
        from workbench.classifiers.versions import compare

        return compare(self._open(), str(first), str(second))

    def use_classifier(self, which: PathLike) -> Result:
        """Make a version such as "v1" current, or copy one in from a folder or another study."""
        from workbench.classifiers.versions import use

        return use(self._open(), str(which))

    def contradicted(self) -> Result:
        """The labels that the current classifier's out-of-fold predictions contradict."""
        from workbench.classifiers.contradictions import list_contradicted

        return list_contradicted(self._open())

    def label(
        self,
        file: PathLike | None = None,
        *,
        output: PathLike | None = None,
        dtype: str | None = None,
        classifier: PathLike | None = None,
        keep_columns: bool = False,
        ray: str | None = None,
        workers: int | None = None,
        answers: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Result:
        """Label the corpus, or write the labels of the chains in `file` to `output`."""
        if (file is None) != (output is None):
            raise WorkbenchError(
                "A file and --output go together: `workbench label FILE --output FILE`. For the "
                "corpus, run `workbench label`, then `workbench export labels FILE`."
            )
        if file is None and classifier is not None:
            raise WorkbenchError(
                "--classifier labels a file. For the corpus, run `workbench classifiers use "
                "VERSION`, then `workbench label`."
            )
        if file is None and keep_columns:
            raise WorkbenchError(
                "--keep-columns keeps a file's columns. Name the file, or drop it."
            )
        from workbench.classifiers.labelling.corpus import label_corpus
        from workbench.classifiers.labelling.file import FileRequest, label_file_for
        from workbench.compute.workers import workers_at

        study, which = self._open(), None if classifier is None else str(classifier)
        with workers_at(ray, workers) as pool:
            if file is None or output is None:
                return label_corpus(study, dtype or "auto", pool)
            options = _chain_options(reading, answers)
            request = FileRequest(Path(file), options, Path(output), dtype or "auto", keep_columns)
            return label_file_for(study, which, request, pool)

    def prevalence(
        self,
        *,
        by: str | None = None,
        width: float = 0.1,
        ray: str | None = None,
        workers: int | None = None,
    ) -> Result:
        """Raw and corrected shares of each behaviour. It first labels whatever it lacks."""
        from workbench.prevalence.shares import check_request, prevalence
        from workbench.study.cards import require_card
        from workbench.study.labels import labelled_ids

        card = require_card(study := self._open())
        check_request(study, by, width)
        if study.chains.values("chain_id") - labelled_ids(study.labels, card):
            self.label(ray=ray, workers=workers)

        def predict(chain_ids: Collection[str]) -> None:
            from workbench.classifiers.labelling.corpus import label_held_out
            from workbench.compute.workers import workers_at

            with workers_at(ray, workers) as pool:
                label_held_out(study, card, chain_ids, pool)

        return prevalence(study, card, by, width, predict)

    def attention(
        self, *, model: str | None = None, limit: int | None = None, chain: str | None = None
    ) -> Result:
        """The Stereotype Attention Score of every prompt, layer and head."""
        from workbench.internals.attention import attention
        from workbench.report.internals_plots import with_figures
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.internals, limit=limit)
        return with_figures(
            study, "attention", attention(study, model and str(model), settings, chain)
        )

    def probe(
        self, *, model: str | None = None, limit: int | None = None, all_layers: bool | None = None
    ) -> Result:
        """How well hidden states tell the answer type, at the paper's four layers or at all."""
        from workbench.internals.probe import probe
        from workbench.report.internals_plots import with_figures
        from workbench.study.settings import override

        study = self._open()
        settings = override(study.settings.internals, limit=limit, all_layers=all_layers)
        return with_figures(study, "probe", probe(study, model and str(model), settings))

    def steer(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        condition: str | None = None,
        layer: int | None = None,
        strengths: Sequence[float] | None = None,
    ) -> Result:
        """Sweep the direction and the head interventions on held-out groups."""
        from workbench.internals.steer import steer
        from workbench.report.internals_plots import with_figures
        from workbench.study.settings import override

        study = self._open()
        internals = override(study.settings.internals, limit=limit)
        settings = override(
            study.settings.steer, condition=condition, layer=layer, strengths=strengths
        )
        return with_figures(study, "steer", steer(study, model and str(model), internals, settings))

    def contrast(self) -> Result:
        """How SAS and the probe differ with each behaviour, and what steering does to each."""
        from workbench.internals.contrast import contrast_and_save

        return contrast_and_save(self._open())

    def report(self, *, output: PathLike | None = None) -> Result:
        """Write one self-contained HTML page, by default `report.html`, and its figures."""
        from workbench.internals.contrast import contrast
        from workbench.report.page import write_report

        study, found = self._open(), self._figures()
        path = None if output is None else Path(output)
        return write_report(study, found, found.card and contrast(study, found.card), path)

    def export(self, table: str, file: PathLike) -> Result:
        """Write one of the study's tables, such as labels, in the format that the name asks for.

        A name without a suffix is a `datasets` folder. The table `paper` is LaTeX.
        """
        from workbench.study.export import export_table

        if table == "paper":
            from workbench.report.latex import write_latex

            return write_latex(self._figures(), Path(file))
        return export_table(self._open(), table, Path(file))

    def status(self) -> Result:
        """What the study holds, and the command that comes next."""
        from workbench.study.status import status

        return status(self._open())

    def run(self, *, on_stage: Callable[[str, Result], None] | None = None) -> Result:
        """Run every stage that can run. `on_stage` gets each one's name and result as it ends."""
        from workbench.run_all import run_all

        return run_all(self, on_stage)

    def _figures(self) -> "Figures":
        from workbench.prevalence.shares import prevalence
        from workbench.report.figures import gather_figures
        from workbench.study.cards import current_card

        usual = self.agreement()
        agreements = [
            usual if kind == usual["kind"] else self.agreement(kind=kind) for kind in usual["kinds"]
        ]
        card = current_card(study := self._open())
        return gather_figures(study, self.benchmark(), agreements, card and prevalence(study, card))

    def _open(self) -> "StudyFolder":
        """Read afresh for each stage, so that edits to the settings and codebook take effect."""
        from workbench.study.folder import StudyFolder

        return StudyFolder(self.path)


def label_file(
    file: PathLike,
    *,
    output: PathLike,
    classifier: PathLike,
    keep_columns: bool = False,
    dtype: str | None = None,
    ray: str | None = None,
    workers: int | None = None,
    answers: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Label a file of chains with no study at hand. `classifier` is a saved version's folder."""
    from workbench.classifiers.labelling import file as files
    from workbench.classifiers.versions import find_folder
    from workbench.compute.workers import workers_at

    folder = find_folder(Path(classifier))
    options = _chain_options(reading, answers)
    request = files.FileRequest(Path(file), options, Path(output), dtype or "auto", keep_columns)
    with workers_at(ray, workers) as pool:
        return files.label_file(folder, request, pool)


def load_classifier(path: PathLike, *, dtype: str | None = None) -> "Classifier":
    """Open a saved version's folder, or a study's current version, to label chains in memory.

    labels = load_classifier("my-study/classifiers/v1").predict(["Studies show that…"])
    """
    from workbench.classifiers.labelling.in_memory import Classifier
    from workbench.classifiers.versions import find_folder

    return Classifier(find_folder(Path(path)), dtype or "auto")


def _chain_options(reading: ReadOptions, *further: str | None) -> "ChainOptions":
    from workbench.files.reading import Reading
    from workbench.study.records import ChainOptions

    return ChainOptions(Reading(**reading), *further)
