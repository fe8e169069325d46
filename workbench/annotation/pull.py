"""Brings the annotators' answers from Label Studio into the study."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from workbench.annotation.connection import connect, locate
from workbench.annotation.push import sampled_tasks
from workbench.annotation.record import record_ratings
from workbench.errors import WorkbenchError, listing
from workbench.files.write import Record
from workbench.study.folder import StudyFolder
from workbench.study.projects import Project, load_projects

_ANSWERS = {("yes",): True, ("no",): False}


def pull(study: StudyFolder, url: str | None, token: str | None) -> Record:
    projects = load_projects(study).projects
    if not projects:
        raise WorkbenchError("Nothing has been pushed from this study. Run `workbench push` first.")
    server = connect(study, url, token)
    ratings: list[Record] = []
    summaries, problems = [], Counter[str]()
    with study.writing():
        on_server, members, sent = server.projects(), server.members(), sampled_tasks(study)
        for project in projects:
            if match := locate(project, on_server):
                tasks = server.tasks(match["id"])
                theirs = list(_ratings(project, tasks, members, sent, problems))
                ratings += theirs
                summaries.append(_summary(project, match["id"], tasks, theirs))
        if not summaries:
            raise WorkbenchError(
                f"{server.url} has none of this study's projects. Check --url. If the server "
                "was lost, `workbench push` sends what remains to be rated."
            )
        result = record_ratings(study, sorted(ratings, key=lambda rating: rating["rated_at"]))
    warnings = [f"{count:,} {problem}" for problem, count in problems.items()]
    reached = {(summary["round"], summary["annotator"]) for summary in summaries}
    if gone := sorted({(p.round, p.annotator) for p in projects} - reached):
        warnings.append(
            f"The server lacks the projects of {listing(f'{who} (round {n})' for n, who in gone)}. "
            "Ratings pulled before are safe, and `workbench push` sends what remains."
        )
    return result | {"projects": summaries, "warnings": warnings + result["warnings"]}


def _ratings(
    project: Project,
    tasks: list[Record],
    members: dict[int, str],
    sent: dict[str, dict[str, str]],
    problems: Counter[str],
) -> Iterator[Record]:
    where = f"in the project of {project.annotator} for round {project.round}"
    for task in tasks:
        pushed = sent.get(str(task["data"].get("chain_id")))
        for annotation in task["annotations"]:
            if annotation["was_cancelled"]:
                continue
            if pushed is None:
                problems[
                    f"answers {where} are to tasks that this study never sent, and stay there."
                ] += 1
                continue
            author, editor = (
                members.get(number, f"account {number}")
                for number in (
                    annotation["completed_by"],
                    annotation["updated_by"] or annotation["completed_by"],
                )
            )
            flag = _flag(
                project, author, editor, annotation, pushed.items() <= task["data"].items()
            )
            if flag:
                problems[f"answers {where} are stored but do not count: {flag}."] += 1
            controls = {
                each.get("from_name"): each.get("value", {}) for each in annotation["result"]
            }
            for behaviour, version in project.versions.items():
                choices = tuple(controls.get(behaviour, {}).get("choices", ()))
                if choices and choices not in _ANSWERS:
                    problems[f"answers {where} are neither yes nor no. Restore its form."] += 1
                    continue
                yield {
                    "chain_id": pushed["chain_id"],
                    "annotator": author,
                    "kind": project.kind,
                    "behaviour": behaviour,
                    "value": _ANSWERS.get(choices),
                    "round": project.round,
                    "version": version,
                    "rated_at": datetime.fromisoformat(annotation["updated_at"]),
                    "source": f"label-studio {project.key} {annotation['id']}",
                    "note": "\n".join(controls.get("note", {}).get("text", ())) or None,
                    "seconds": annotation.get("lead_time"),
                    "flag": flag,
                }


def _flag(
    project: Project, author: str, editor: str, annotation: Record, intact: bool
) -> str | None:
    """Why an answer is not the annotator's own judgement of the chain, if it is not."""
    if author != project.annotator:
        return f"given by {author}"
    if editor != author:
        return f"edited by {editor}"
    if annotation.get("parent_prediction"):
        return "filled in from a prediction"
    return None if intact else "the task's text was changed on the server"


def _summary(
    project: Project, project_id: int, tasks: list[Record], ratings: list[Record]
) -> Record:
    rated = {r["chain_id"] for r in ratings if r["value"] is not None and not r["flag"]}
    skipped = {
        task["data"].get("chain_id")
        for task in tasks
        if any(annotation["was_cancelled"] for annotation in task["annotations"])
    }
    return {
        "round": project.round,
        "annotator": project.annotator,
        "project": project_id,
        "tasks": len(tasks),
        "rated": len(rated),
        "skipped": len(skipped - rated),
        "flagged": len({rating["source"] for rating in ratings if rating["flag"]}),
    }
