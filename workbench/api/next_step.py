"""Keeps the command that is suggested next from being one that would fail."""

import os

from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.folder import StudyFolder
from workbench.study.ratings.team import load_team

_NEED_CHAINS = {"benchmark", "sample", "search", "label", "prevalence", "report"}


def next_step(study: StudyFolder, wanted: str) -> str:
    """`wanted`, or else the first of the steps that it has to wait for."""
    while earlier := _needed_before(study, wanted):
        wanted = earlier
    return wanted


def _needed_before(study: StudyFolder, command: str) -> str | None:
    match command.split():
        case [word, *_] if word in _NEED_CHAINS and not study.chains.shards():
            return "generate"
        case ["generate", *_] if not study.items.count():
            return "items bbq"
        case ["generate"] if not study.settings.models:
            return "generate --model NAME"
        case ["sample"] if _is_all_drawn(study):
            return "push"
        case ["push"] if not study.frames.shards():
            return "sample"
        case ["push"] if not load_team(study).active:
            return "annotators add EMAIL..."
        case ["pull"] if not any(project.id for project in load_team(study).projects):
            return "push"
        case ["push" | "pull" | "adjudicate" | "annotators", *rest] if "--token" not in rest:
            needed = _studio_needs(study)
            return f"{command} --token TOKEN" if needed == "token" else needed
        case ["train"] if not _can_train(study):
            return "sample"
        case ["label"] | ["classifiers", "show"] if not current_card(study):
            return "train"
        case ["export", "labels", *_]:
            card = current_card(study)
            return None if card and labelled_count(study.labels, card) else "status"
    return None


def _is_all_drawn(study: StudyFolder) -> bool:
    from workbench.study.ratings.draws import PROBABILITY_DESIGNS

    frames = study.frames.frame(["chain_id", "design", "drawn"])
    drawn = frames.loc[frames["drawn"] & frames["design"].isin(PROBABILITY_DESIGNS), "chain_id"]
    return drawn.nunique() == study.chains.count()


def _studio_needs(study: StudyFolder) -> str | None:
    """As `connect` chooses its server, but without importing the SDK."""
    from workbench.annotation.label_studio.own_server.record import live_process, load_record

    record, last = load_record(study), load_team(study).url
    if live_process(study, record):
        return None
    if os.environ.get("LABEL_STUDIO_URL") or (last and not (record and last == record.url)):
        return None if os.environ.get("LABEL_STUDIO_API_KEY", "").strip() else "token"
    return "studio start"


def _can_train(study: StudyFolder) -> bool:
    from workbench.study.ratings.current import FEWEST_OF_A_CLASS, reference_labels

    labels = reference_labels(study)
    counts = labels.groupby("behaviour")["label"].agg(["sum", "size"])
    enough = counts["sum"].between(FEWEST_OF_A_CLASS, counts["size"] - FEWEST_OF_A_CLASS)
    rated = labels.loc[labels["behaviour"].isin(counts.index[enough]), "chain_id"]
    chains = study.chains.frame(["chain_id", "group"])
    groups = chains.loc[chains["chain_id"].isin(rated), "group"].nunique()
    return groups >= max(study.settings.train.folds, 1)
