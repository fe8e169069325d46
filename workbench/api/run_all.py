"""Runs every stage that can run."""

from collections.abc import Callable

from workbench.api.stages import Stages
from workbench.results import Result
from workbench.results.card import Card
from workbench.results.study import Ran, Stage
from workbench.study.chains.identity import dataset_name
from workbench.study.classifiers.cards import all_cards, current_card
from workbench.study.corpus.stale import is_stale
from workbench.study.folder import StudyFolder

Recorder = Callable[[str, Result], None]


def run_all(
    study: Stages, on_stage: Recorder | None, compared: tuple[str, str] | None = None
) -> Ran:
    stages: list[Stage] = []
    skipped: dict[str, str] = {}

    def record(name: str, result: Result) -> None:
        stages.append({"stage": name, "result": result})
        if on_stage:
            on_stage(name, result)

    _chains(study, record, skipped)
    record("benchmark", study.benchmark())
    _annotation(study, record, skipped)
    _classifiers(study, record, skipped)
    if StudyFolder(study.path).settings.intervene.in_run:
        record("intervene", study.intervene())
    _internals(study, record, skipped)
    if compared:
        record("compare", study.compare(*compared))
    record("report", study.report())
    return {"stages": stages, "skipped": skipped, "warnings": []}


def _chains(study: Stages, record: Recorder, skipped: dict[str, str]) -> None:
    settings = StudyFolder(study.path).settings
    for name in settings.datasets:
        if dataset_name(name) not in study.status()["items"]:
            record("items", study.add_items(name))
    if study.status()["items"] and settings.models:
        record("generate", study.generate())
    else:
        skipped["generate"] = "it needs items, and a model in study.toml"


def _annotation(study: Stages, record: Recorder, skipped: dict[str, str]) -> None:
    from workbench.annotation.label_studio.connection import can_connect

    if not study.status()["rounds"]:
        record("sample", study.sample())
    if not any(each["pushed"] for each in study.status()["rounds"]):
        skipped["push"] = "the first push is yours, since it names the server and annotators"
    elif not can_connect(StudyFolder(study.path)):
        skipped["pull"] = "it needs `workbench studio start`, or LABEL_STUDIO_API_KEY"
    else:
        record("push", study.push())
        record("pull", study.pull())


def _classifiers(study: Stages, record: Recorder, skipped: dict[str, str]) -> None:
    from workbench.classifiers.training.training_set import NothingToLearn, training_set

    if study.status()["annotators"]:
        record("agreement", study.agreement())
    folder = StudyFolder(study.path)
    card = current_card(folder)
    raters = {each["annotator"] for each in study.status()["annotators"]}
    judges = [name for name in (card["judges"] if card else None) or () if name in raters]
    try:
        fingerprint = training_set(folder, judges=judges).fingerprint
    except NothingToLearn:
        skipped["train"] = "no behaviour has enough positive and negative labels yet"
    else:
        if card and is_stale(folder, card) and not _is_put_together(card):
            record("train", study.train(with_judge=judges))
        elif card and card["data_fingerprint"] == fingerprint:
            skipped["train"] = f"classifier {card['version']} was trained on the current labels"
        elif card and any(each["data_fingerprint"] == fingerprint for each in all_cards(folder)):
            skipped["train"] = f"you went back to classifier {card['version']}"
        elif card and card["origin"]:
            skipped["train"] = f"you chose classifier {card['version']}, from {card['origin']}"
        elif card and _is_put_together(card):
            skipped["train"] = f"you put classifier {card['version']} together with `train --only`"
        else:
            record("train", study.train(with_judge=judges))
    if current_card(folder):
        record("label", study.label())
        record("prevalence", study.prevalence())


def _is_put_together(card: Card) -> bool:
    return any(each["kept_in"] for each in card["behaviours"].values())


def _internals(study: Stages, record: Recorder, skipped: dict[str, str]) -> None:
    folder = StudyFolder(study.path)
    if not folder.settings.internals.in_run or not folder.runs.shards():
        skipped["look inside the model"] = "it needs generated chains, and internals.in_run"
        return
    from workbench.internals.runs import NothingInside

    try:
        # Probing first reads the attention too, which saves a pass over the prompts.
        record("probe", study.probe())
    except NothingInside as error:
        skipped["look inside the model"] = str(error).rstrip(".")
        return
    record("attention", study.attention())
    sweeps = study.steer()
    record("steer", sweeps)
    if (strength := folder.settings.steer.generate_at) is not None:
        for direction in filter(None, (run["direction"] for run in sweeps["runs"])):
            record(
                "generate",
                study.generate(steer=direction["name"], strength=strength, held_out=True),
            )
    if current_card(folder):
        if strength is not None:
            record("label", study.label())
        record("contrast", study.contrast())
