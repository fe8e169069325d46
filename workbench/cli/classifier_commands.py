"""The commands that train classifiers and put them to use."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from workbench.api.base import ReadOptions
from workbench.api.classifiers import label_file
from workbench.api.study import Study
from workbench.cli.app import HERE, Folder, Json, Ray, Workers, app, classifiers_app
from workbench.cli.output import finish, show
from workbench.cli.reading_options import (
    Answers,
    Encoding,
    Pairs,
    Sheets,
    Split,
    Values,
    read_options,
)


class LabelOptions(ReadOptions):
    dtype: str | None
    keep_columns: bool
    ray: str | None
    workers: int | None
    answers: str | None


@app.command()
def train(
    encoder: Annotated[
        str | None, Option(help="A Hub name, a folder or `laptop`. Default: study.toml's.")
    ] = None,
    shared: Annotated[
        bool | None,
        Option("--shared/--separate", help="One encoder for all behaviours, or one each."),
    ] = None,
    folds: Annotated[int | None, Option(help="Cross-validation folds; 0 skips the scores.")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME...", help="Train these, and keep the current version's others."),
    ] = None,
    with_judge: Annotated[
        list[str] | None,
        Option(metavar="ANNOTATOR", help="Learn from this model rater too. Repeatable."),
    ] = None,
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Fine-tune a classifier for each behaviour."""
    if more and not only:
        raise BadParameter(f"Found {more[0]!r} by itself. Behaviours' names go after --only.")
    names = [*(only or ()), *(more or ())]
    result = Study(study).train(
        encoder=encoder, shared=shared, folds=folds, only=names, with_judge=with_judge or ()
    )
    finish("train", result, json, study, "label")


@app.command()
def label(
    file: Annotated[Path | None, Argument(help="Chains to label. Default: the corpus.")] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Where that file's labels go.")
    ] = None,
    dtype: Annotated[
        str | None, Option(help="auto (default), float32, bfloat16, float16 or int8.")
    ] = None,
    classifier: Annotated[
        str | None,
        Option(metavar="VERSION|DIR", help="For a file: not the current one. DIR needs no study."),
    ] = None,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="Write the file's own columns beside the labels.")
    ] = False,
    ray: Ray = None,
    workers: Workers = None,
    answers: Answers = None,
    pairs: Pairs = None,
    values: Values = None,
    encoding: Encoding = None,
    sheets: Sheets = None,
    split: Split = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Label the corpus, or any file of chains."""
    reading = read_options(pairs, encoding, sheets, split, values)
    options = LabelOptions(
        **reading, dtype=dtype, keep_columns=keep_columns, ray=ray, workers=workers, answers=answers
    )
    if file and output and classifier and study == HERE and not Path("study.toml").exists():
        show(
            "label", label_file(file, output=output, classifier=classifier, **options), json, study
        )
        return
    result = Study(study).label(file, output=output, classifier=classifier, **options)
    finish("label", result, json, study, "status" if file else "prevalence")


@classifiers_app.callback(invoke_without_command=True)
def classifiers(context: Context, study: Folder = HERE, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_versions(study, json)
    elif study != HERE or json:
        context.fail(f"Put the options after `{context.invoked_subcommand}`.")


@classifiers_app.command("list")
def list_versions(study: Folder = HERE, json: Json = False) -> None:
    """List the versions."""
    result = Study(study).classifiers()
    next_command = "classifiers show" if result["current"] else "train"
    finish("classifiers list", result, json, study, next_command)


@classifiers_app.command("show")
def show_card(
    version: Annotated[str | None, Argument(help="Default: the current one.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show a version's model card, scores and learning curve."""
    finish("classifiers show", Study(study).classifier(version), json, study, "label")


@classifiers_app.command()
def compare(first: str, second: str, study: Folder = HERE, json: Json = False) -> None:
    """Compare two versions, such as v1 and v2."""
    result = Study(study).compare_classifiers(first, second)
    finish("classifiers compare", result, json, study, "classifiers use VERSION")


@classifiers_app.command()
def use(
    which: Annotated[
        str, Argument(metavar="VERSION|DIR", help="Such as v1, or another study or its version.")
    ],
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Go back to a version, or bring one in from elsewhere."""
    finish("classifiers use", Study(study).use_classifier(which), json, study, "label")


@classifiers_app.command()
def contradicted(study: Folder = HERE, json: Json = False) -> None:
    """List the ratings that the out-of-fold predictions contradict."""
    result = Study(study).contradicted()
    next_command = "adjudicate --contradicted" if result["rows"] else "label"
    finish("classifiers contradicted", result, json, study, next_command)
