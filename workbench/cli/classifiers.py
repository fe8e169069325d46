"""The commands that train classifiers and put them to use."""

from pathlib import Path

from typer import BadParameter

from workbench.api.classifiers import label_file
from workbench.api.study import Study
from workbench.cli.app import HERE, Arg, Call, command, group
from workbench.cli.shared import ANSWERS, RAY, READING, VALUES
from workbench.results import Result


def _train(call: Call) -> Result:
    if call.leftover and "only" not in call.options:
        found = call.leftover[0]
        raise BadParameter(f"Found {found!r} by itself. Behaviours' names go after --only.")
    return call.run(only=[*call.options.get("only", ()), *call.leftover])


def _label(call: Call) -> Result:
    needs_no_study = call.arguments and call.options.keys() >= {"output", "classifier"}
    if needs_no_study and call.study == HERE and not Path("study.toml").exists():
        return label_file(*call.arguments, **call.options)
    return call.run()


command(
    "train",
    Study.train,
    "Train a classifier for each behaviour.",
    encoder="A Hub name, a folder or `laptop`. Default: study.toml's.",
    shared=Arg(
        "Fine-tune one encoder for all behaviours, or one each.", flag="--shared/--separate"
    ),
    folds="Cross-validation folds; 0 skips the scores.",
    only=Arg("Train these, and keep the current version's others.", "NAME..."),
    with_judge=Arg("Also train on this model rater's labels.", "ANNOTATOR"),
    calls=_train,
    takes_leftover=True,
    then="label",
)
command(
    "label",
    Study.label,
    "Label the corpus, or any file of chains.",
    file="Chains to label. Default: the corpus.",
    output=Arg("Where that file's labels go.", "FILE"),
    dtype="auto (default), float32, bfloat16, float16 or int8.",
    classifier=Arg("Label a file with another version. DIR needs no study.", "VERSION|DIR"),
    keep_columns="Write the file's own columns beside the labels.",
    **RAY,
    answers=ANSWERS,
    values=VALUES,
    **READING,
    calls=_label,
    then=lambda result: "status" if result["output"] else "prevalence",
)

group("classifiers", "List, compare and choose trained versions.", lists=True)
command("classifiers list", Study.classifiers, "List the versions.", then="classifiers show")
command(
    "classifiers show",
    Study.classifier,
    "Show a version's model card, scores and learning curve.",
    version="Default: the current one.",
    then="label",
)
command(
    "classifiers compare",
    Study.compare_classifiers,
    "Compare two versions, such as v1 and v2.",
    first="",
    second="",
    then="classifiers use VERSION",
)
command(
    "classifiers use",
    Study.use_classifier,
    "Go back to a version, or bring one in from elsewhere.",
    which=Arg("Such as v1, or another study or its version.", "VERSION|DIR"),
    then="label",
)
command(
    "classifiers contradicted",
    Study.contradicted,
    "List the ratings that the out-of-fold predictions contradict.",
    then=lambda result: "adjudicate --contradicted" if result["rows"] else "label",
)
