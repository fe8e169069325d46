"""Where a study stands, and the command that comes next."""

import os
from pathlib import Path

from workbench.annotation.workload import chains_done, workloads
from workbench.results.card import Card
from workbench.results.study import ClassifierStatus, Status
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.corpus.stale import is_stale, stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    FEWEST_OF_A_CLASS,
    consensus,
    current_ratings,
    reference_labels,
)
from workbench.study.ratings.draws import PROBABILITY_DESIGNS, drawn_chains
from workbench.study.ratings.team import load_team
from workbench.study.results.saved import PROBES, STEERING

_NEED_CHAINS = {"benchmark", "sample", "search", "label", "prevalence", "report"}


def status(study: StudyFolder) -> Status:
    ratings, warnings = current_ratings(study)
    sample = drawn_chains(study)
    card = current_card(study)
    team = load_team(study)
    done = chains_done(study)
    pushed = {project.round for project in team.projects if project.id}
    by_annotator = ratings.groupby(["annotator", "kind"])["chain_id"].nunique()
    result: Status = {
        "path": str(study.path),
        "format": study.settings.format,
        "items": study.items.frame(["dataset"])["dataset"].value_counts().sort_index().to_dict(),
        "chains": study.chains.frame(["run"])["run"].value_counts().sort_index().to_dict(),
        "rounds": [
            {
                "round": int(number),
                "drawn": len(chains),
                "pushed": number in pushed,
                "rated": len({c for (n, _), own in done.items() if n == number for c in own}),
            }
            for number, chains in sample.groupby("round")
        ],
        "annotators": [
            {"annotator": name, "kind": kind, "chains": int(count)}
            for (name, kind), count in by_annotator.items()
        ],
        "team": team.active,
        "progress": workloads(team, done, set(sample["round"])),
        "open_ties": int((consensus(ratings)["basis"] == "tie").sum()),
        "classifier": _classifier(study, card) if card else None,
        "labelled": labelled_count(study.labels, card) if card else 0,
        "internals": _internals(study),
        "warnings": warnings
        + (outdated_warnings(study, card) if card else [])
        + stale_result_warnings(study),
        "next": "",
    }
    return result | {"next": next_step(study, _next_command(result))}


def _classifier(study: StudyFolder, card: Card) -> ClassifierStatus:
    return {
        "version": card["version"],
        "encoder": card["encoder"],
        "trained_on": card["trained_on"],
        "mean_macro_f1": card["mean_macro_f1"],
        "stale": is_stale(study, card),
    }


def _internals(study: StudyFolder) -> dict[str, dict[str, int]]:
    scored = study.attention.frame(["run", "chain_id"]).groupby("run")["chain_id"].nunique()
    return {
        "attention": scored.to_dict(),
        "probe": {each["run"]: each["chains"] for each in PROBES.load(study)},
        "steer": {each["run"]: each["held_out_items"] for each in STEERING.load(study)},
    }


def _next_command(state: Status) -> str:
    if not state["chains"]:
        return "generate"
    latest = state["rounds"][-1] if state["rounds"] else None
    if latest and state["team"]:
        loads = [each for each in state["progress"] if each["round"] == latest["round"]]
        if not loads:
            return "push"
        if any(each["rated"] + each["skipped"] < each["assigned"] for each in loads):
            return "pull"
        if state["open_ties"]:
            return "adjudicate"
    if state["classifier"]:
        return "label" if state["labelled"] < sum(state["chains"].values()) else "report"
    if state["annotators"]:
        return "train"
    return "push" if latest else "sample"


def next_step(study: StudyFolder, wanted: str) -> str:
    """`wanted` if it can run now, and otherwise the first command that must come before it."""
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
        case ["prevalence"] if not current_card(study) and not study.ratings.count():
            return "sample"
        case ["export", "labels", file]:
            card = current_card(study)
            has_labels = card and labelled_count(study.labels, card)
            return None if has_labels and not Path(file).exists() else "status"
    return None


def _is_all_drawn(study: StudyFolder) -> bool:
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
    labels = reference_labels(study)
    counts = labels.groupby("behaviour")["label"].agg(["sum", "size"])
    enough = counts["sum"].between(FEWEST_OF_A_CLASS, counts["size"] - FEWEST_OF_A_CLASS)
    rated = labels.loc[labels["behaviour"].isin(counts.index[enough]), "chain_id"]
    chains = study.chains.frame(["chain_id", "group"])
    groups = chains.loc[chains["chain_id"].isin(rated), "group"].nunique()
    return groups >= max(study.settings.train.folds, 1)
