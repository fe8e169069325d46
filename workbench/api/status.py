"""Where a study stands, and the command that comes next."""

from workbench.annotation.workload import chains_done, workloads
from workbench.api.next_step import next_step
from workbench.results.card import Card
from workbench.results.study import ClassifierStatus, Status
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.corpus.stale import is_stale, stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import consensus, current_ratings
from workbench.study.ratings.draws import drawn_chains
from workbench.study.ratings.team import load_team
from workbench.study.results.saved import PROBES, STEERING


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
