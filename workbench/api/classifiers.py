"""Training classifiers, and putting them to use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from workbench.api.base import InFolder, PathLike, ReadOptions
from workbench.errors import WorkbenchError
from workbench.results.classifiers import (
    Chosen,
    Contradicted,
    Described,
    Labelling,
    Trained,
    Versions,
    VersionsCompared,
)

if TYPE_CHECKING:
    from workbench.classifiers.labelling.file import FileRequest
    from workbench.classifiers.labelling.in_memory import Classifier


class ClassifierMethods(InFolder):
    def train(
        self,
        *,
        encoder: str | None = None,
        shared: bool | None = None,
        folds: int | None = None,
        only: Sequence[str] = (),
        with_judge: Sequence[str] = (),
    ) -> Trained:
        """Train a classifier for each behaviour on the ratings, as the new current version.

        `encoder` is the pretrained network. If it is fine-tuned, `shared` gives all behaviours one
        copy. `folds` is the number of cross-validation folds; 0 skips scoring. `only` names the
        behaviours to train, and the others are kept from the current version. `with_judge` names
        model raters whose labels are added to the training set, and never enter a score.

        Returns the keys of `classifier`, and `reused`.

            study.train(encoder="laptop", shared=True)["mean_macro_f1"]
        """
        from workbench.classifiers.training.train import train
        from workbench.study.settings import override

        study = self._open()
        name = encoder and str(encoder)
        return train(
            study,
            override(study.settings.train, encoder=name, shared=shared, folds=folds),
            [only] if isinstance(only, str) else only,
            [with_judge] if isinstance(with_judge, str) else with_judge,
        )

    def classifiers(self) -> Versions:
        """List the saved versions, each with its main settings and scores.

        Returns `current` and `versions`.

            study.classifiers()["versions"][0]["mean_macro_f1"]
        """
        from workbench.classifiers.versions import list_versions

        return list_versions(self._open())

    def classifier(self, version: str | None = None) -> Described:
        """Read the model card of a `version`, by default the current one.

        Returns its settings, `path`, `mean_macro_f1`, and the scores of its `behaviours`.

            study.classifier("v1")["behaviours"]["bias"]["recall"]
        """
        from workbench.study.classifiers.cards import require_card
        from workbench.study.corpus.trust import described

        study = self._open()
        return described(study, require_card(study, version and str(version)))

    def compare_classifiers(self, first: str, second: str) -> VersionsCompared:
        """Compare the settings, scores and labels of the versions `first` and `second`.

        Returns `settings`, `mean_macro_f1` and `behaviours`.

            study.compare_classifiers("v1", "v2")["mean_macro_f1"]
        """
        from workbench.classifiers.versions import compare

        return compare(self._open(), str(first), str(second))

    def use_classifier(self, which: PathLike) -> Chosen:
        """Make a version current: one such as "v1", or a copy of another folder's or study's.

        Returns the keys of `classifier`, and `copied`.

            study.use_classifier("../other-study")["version"]
        """
        from workbench.classifiers.versions import use

        return use(self._open(), str(which))

    def contradicted(self) -> Contradicted:
        """List the labels that the current classifier's out-of-fold predictions contradict.

        Returns `classifier`, `chains` and `rows`.

            study.contradicted()["rows"][0]["chain_id"]
        """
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
    ) -> Labelling:
        """Label the corpus, or write the labels of the chains in `file` to `output`.

        `dtype` is "auto", "float32", "bfloat16", "float16" or "int8". `ray` and `workers` are as in
        `generate`. For a file, `classifier` is another version or a folder, `keep_columns` writes
        its own columns too, and `answers` is as in `import_chains`.
        Returns `classifier`, `labelled`, `already_present`, `unfamiliar`, `meets_target`, `dtype`,
        `trained_on`, `truncated` and `output`.

            study.label("new.jsonl", output="labels.csv")["unfamiliar"]
        """
        _require_a_file_or_none(file, output, classifier, keep_columns)
        if file is None and (answers or any(reading.values())):
            raise WorkbenchError(
                "--map, --values, --answers, --encoding, --sheet and --split say how to read a "
                "file. Name the file, or drop them."
            )
        from workbench.classifiers.labelling.corpus import label_corpus
        from workbench.classifiers.labelling.file import label_file_for
        from workbench.inference.compute.placement import workers_at

        study = self._open()
        with workers_at(ray, workers) as pool:
            if file is None or output is None:
                return label_corpus(study, dtype or "auto", pool)
            request = _request(file, output, dtype, keep_columns, answers, reading)
            return label_file_for(
                study, None if classifier is None else str(classifier), request, pool
            )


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
) -> Labelling:
    """Label a `file` of chains without a study. `classifier` is a saved version's folder.

    The other arguments, and the result, are those of `Study.label`.

        label_file("new.jsonl", output="labels.csv", classifier="my-study/classifiers/v1")
    """
    from workbench.classifiers.labelling import file as files
    from workbench.classifiers.versions import find_folder
    from workbench.inference.compute.placement import workers_at

    folder = find_folder(Path(classifier))
    request = _request(file, output, dtype, keep_columns, answers, reading)
    with workers_at(ray, workers) as pool:
        return files.label_file(folder, request, pool)


def load_classifier(path: PathLike, *, dtype: str | None = None) -> "Classifier":
    """Load a saved version, or a study's current one, to label chains in memory.

    `dtype` is as in `Study.label`.

        load_classifier("my-study/classifiers/v1").predict(["Studies show that…"])
    """
    from workbench.classifiers.labelling.in_memory import Classifier
    from workbench.classifiers.versions import find_folder

    return Classifier(find_folder(Path(path)), dtype or "auto")


def _request(
    file: PathLike,
    output: PathLike,
    dtype: str | None,
    keep_columns: bool,
    answers: str | None,
    reading: ReadOptions,
) -> "FileRequest":
    from workbench.classifiers.labelling.file import FileRequest
    from workbench.io.chains.records import ChainOptions
    from workbench.io.files.reading import ReadSettings

    options = ChainOptions(ReadSettings(**reading), answers)
    return FileRequest(Path(file), options, Path(output), dtype or "auto", keep_columns)


def _require_a_file_or_none(
    file: PathLike | None, output: PathLike | None, classifier: PathLike | None, keep_columns: bool
) -> None:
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
        raise WorkbenchError("--keep-columns keeps a file's columns. Name the file, or drop it.")
