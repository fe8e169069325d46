"""The commands that draw chains and estimate figures of the corpus."""

from typing import Annotated

from typer import Argument, Option

from workbench.api.study import Study
from workbench.cli.app import (
    HERE,
    Folder,
    Json,
    Ray,
    Workers,
    app,
)
from workbench.cli.output import finish


@app.command()
def benchmark(
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Split each row by this column.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show the bias table, the transitions and the paired tests."""
    finish("benchmark", Study(study).benchmark(by=by), json, study, "sample")


@app.command()
def sample(
    per_stratum: Annotated[
        int | None, Option(help="Chains for each model, dataset and transition.")
    ] = None,
    random: Annotated[int | None, Option(help="Chains drawn at random.")] = None,
    uncertain: Annotated[
        int | None, Option(help="Chains that the classifiers are least sure of.")
    ] = None,
    model: Annotated[str | None, Option(help="Draw from this model or run alone.")] = None,
    unfamiliar: Annotated[
        bool, Option("--unfamiliar", help="Draw from the chains that are unlike the rated ones.")
    ] = False,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="So many from each value; 60 at random by default."),
    ] = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="The chains that hold them: 100, or --random N. Repeatable."),
    ] = None,
    regex: Annotated[bool, Option("--regex", help="--search is a regular expression.")] = False,
    repeat: Annotated[
        int | None, Option(metavar="ROUND", help="Rate a round's chains again.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Draw a new round of chains for rating."""
    result = Study(study).sample(
        per_stratum=per_stratum,
        random=random,
        model=model,
        repeat=repeat,
        uncertain=uncertain,
        unfamiliar=unfamiliar,
        by=by,
        search=search or (),
        regex=regex,
    )
    finish(
        "sample",
        result,
        json,
        study,
        "push" if Study(study).status()["team"] else "studio start",
    )


Judge = Annotated[
    str | None,
    Option(metavar="ANNOTATOR", help="Predict with this model rater, and no classifier."),
]


@app.command()
def prevalence(
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Split by this alone. Default: model, dataset, transition."),
    ] = None,
    width: Annotated[
        float, Option(help="Count the ratings that an interval this wide would take.")
    ] = 0.1,
    judge: Judge = None,
    ray: Ray = None,
    workers: Workers = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show each behaviour's share of the corpus, raw and corrected."""
    result = Study(study).prevalence(by=by, width=width, judge=judge, ray=ray, workers=workers)
    finish("prevalence", result, json, study, "report")


@app.command("compare")
def compare_sides(
    first: Annotated[str, Argument(metavar="A", help="A run or model, or a value of --by.")],
    second: Annotated[str, Argument(metavar="B")],
    by: Annotated[str | None, Option(metavar="COLUMN", help="A and B are values of this.")] = None,
    within: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Compare within this too; numbers in fifths. Repeatable."),
    ] = None,
    judge: Judge = None,
    ray: Ray = None,
    workers: Workers = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show how two runs, models or values differ in behaviours and bias."""
    result = Study(study).compare(
        first, second, by=by, within=within or (), judge=judge, ray=ray, workers=workers
    )
    finish("compare", result, json, study, "report")
