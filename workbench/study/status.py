"""Where a study stands, and the command that comes next."""

from workbench.files.write import Record
from workbench.study.cards import current_card, outdated_warnings
from workbench.study.draws import drawn_chains
from workbench.study.folder import StudyFolder
from workbench.study.labels import labelled_ids
from workbench.study.projects import load_projects
from workbench.study.ratings import current_ratings


def status(study: StudyFolder) -> Record:
    ratings, warnings = current_ratings(study)
    sample, card = drawn_chains(study), current_card(study)
    pushed = {project.round for project in load_projects(study).projects if project.id}
    by_annotator = ratings.groupby(["annotator", "kind"])["chain_id"].nunique()
    result = {
        "path": str(study.path),
        "format": study.settings.format,
        "items": study.items.frame(["dataset"])["dataset"].value_counts().sort_index().to_dict(),
        "chains": study.chains.frame(["run"])["run"].value_counts().sort_index().to_dict(),
        "rounds": [
            {
                "round": int(number),
                "drawn": len(chains),
                "pushed": number in pushed,
                "rated": int(chains["chain_id"].isin(ratings["chain_id"]).sum()),
            }
            for number, chains in sample.groupby("round")
        ],
        "annotators": [
            {"annotator": name, "kind": kind, "chains": int(count)}
            for (name, kind), count in by_annotator.items()
        ],
        "classifier": card
        and {key: card[key] for key in ("version", "encoder", "trained_on", "mean_macro_f1")},
        "labelled": len(labelled_ids(study, card)) if card else 0,
        "warnings": warnings + (outdated_warnings(study, card) if card else []),
    }
    return result | {"next": _next_command(result)}


def _next_command(state: Record) -> str:
    if not state["chains"]:
        return "generate" if state["items"] else "items bbq"
    if state["classifier"]:
        return "label" if state["labelled"] < sum(state["chains"].values()) else "report"
    waiting = [each for each in state["rounds"] if each["rated"] < each["drawn"]]
    if any(each["pushed"] for each in waiting):
        return "pull"
    if state["annotators"]:
        return "train"
    return "push --url URL --annotator EMAIL" if waiting else "sample"
