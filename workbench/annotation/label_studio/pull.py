"""Brings the annotators' answers and the adjudicator's rulings into the study."""

from collections import Counter
from collections.abc import Iterator

from workbench.annotation.annotations import EDITED_BY, GIVEN_BY
from workbench.annotation.label_studio.connection import connect
from workbench.annotation.label_studio.form import open_field
from workbench.annotation.label_studio.marks import store_marks
from workbench.annotation.label_studio.mirror import Mirror
from workbench.annotation.label_studio.tasks import Task, chain_of
from workbench.annotation.record import time_of, weigh
from workbench.annotation.workload import chains_done, workloads
from workbench.errors import Notice, WorkbenchError, listing
from workbench.results.annotation import NewSkip, ProjectPulled, Pulled
from workbench.rows import Rating, Skip
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import REVIEW, RULING, SKIPPED, VOTE, current_ratings, history
from workbench.study.ratings.team import Project, load_team

_ANSWERS: dict[tuple[str, ...], bool] = {("yes",): True, ("no",): False}
_Problem = tuple[str, str, str | None]
"""Its code, the project and any flag."""
_PROBLEMS = {
    "unknown_task": "[is to a task|are to tasks] that this study never sent or has withdrawn, and "
    "[stays|stay] there.",
    "flagged_ratings": "[is stored but does|are stored but do] not count: {flag}.",
    "altered_form": "[is|are] neither yes nor no. Restore its form.",
}


def pull(study: StudyFolder, url: str | None, token: str | None) -> Pulled:
    if not load_team(study).projects:
        raise WorkbenchError("Nothing has been pushed from this study. Run `workbench push` first.")
    server = connect(study, url, token)
    with study.writing():
        mirror = Mirror(study, server)
        if not mirror.live():
            raise WorkbenchError(
                f"{server.url} has none of this study's projects. Check --url. If the server "
                "was lost, `workbench push` sends what remains to be rated."
            )
        result = store_answers(mirror)
        mirror.save()
    result["warnings"] += _left_blank(mirror)
    if any(
        plan.raters
        for plan in mirror.team.plans
        if plan.round in {s["round"] for s in result["skips"]}
    ):
        text = "To pass the skipped chains to other raters, run `workbench push`."
        result["warnings"].append(Notice("skips_to_pass", text))
    loads = workloads(mirror.team, chains_done(study), study.frames.values("round"))
    unfinished = [(w["round"], w["annotator"]) for w in loads if w["rated"] < w["assigned"]]
    if gone := [(n, who) for n, who in unfinished if not mirror.find(who, n)]:
        text = (
            "The server lacks the projects of {owners}. Ratings pulled before are safe, and "
            "`workbench push` sends what remains."
        )
        result["warnings"].append(
            Notice("projects_gone", text, owners=listing((f"{who} (round {n})" for n, who in gone)))
        )
    return result


def _left_blank(mirror: Mirror) -> list[Notice]:
    """Label Studio can require a row in every task or in none, so it lets such a form through."""
    blank = {
        (task["data"]["chain_id"], name)
        for project in mirror.live()
        if project.round is None
        for task in mirror.tasks[project.key]
        for annotation, _ in mirror.answers(project, task)
        for name in project.versions
        if task["data"].get(open_field(name)) and not annotation.controls.get(name)
    }
    if blank:
        ratings = current_ratings(mirror.study)[0]
        rulings = ratings[ratings["role"] != VOTE]
        blank -= set(zip(rulings["chain_id"], rulings["behaviour"], strict=True))
    if not blank:
        return []
    text = (
        "{count:,} [dispute was|disputes were] submitted without a ruling, such as {examples}. "
        "Send [it|them] again with `workbench adjudicate`."
    )
    return [
        Notice(
            "no_ruling",
            text,
            count=len(blank),
            examples=listing((f"{name} of {chain}" for chain, name in sorted(blank)), 3),
        )
    ]


def store_answers(mirror: Mirror) -> Pulled:
    """Commit every answer in the mirror at once."""
    study = mirror.study
    problems = Counter[_Problem]()
    chain_ids = study.chains.values("chain_id")
    stored = history(study)
    accepted = set(zip(stored["source"], stored["rated_at"], strict=True))
    ratings = []
    summaries = []
    skips: list[Skip] = []
    for project in mirror.live():
        theirs = list(_ratings(mirror, project, chain_ids, accepted, problems))
        ratings += theirs
        passed = [each for each in mirror.skips(project) if each["chain_id"] in chain_ids]
        skips += passed
        summaries.append(_summary(project, mirror.tasks[project.key], theirs, passed))
        project.skipped = summaries[-1]["skipped"]
    weighed = weigh(study, sorted(ratings, key=time_of))
    study.ratings.append(
        weighed.unknown, study.history.new_entry("pull", {"url": mirror.server.url})
    )
    known = {tuple(each.values()) for each in study.skips.rows()}
    new_skips = [each for each in skips if tuple(each.values()) not in known]
    study.skips.append(new_skips)
    marked, warnings = store_marks(mirror)
    return {
        **weighed.result,
        "projects": summaries,
        "marked": marked,
        "skips": [
            NewSkip(
                chain_id=each["chain_id"],
                annotator=each["annotator"],
                round=each["round"],
                note=each["note"],
            )
            for each in new_skips
        ],
        "warnings": [_problem(*problem, count) for problem, count in problems.items()] + warnings,
    }


def _problem(code: str, where: str, flag: str | None, count: int) -> Notice:
    text = "{count:,} [answer|answers] in {where} " + _PROBLEMS[code]
    return Notice(code, text, count=count, where=where, flag=flag)


def _ratings(
    mirror: Mirror,
    project: Project,
    chain_ids: set[str],
    accepted: set[tuple],
    problems: Counter[_Problem],
) -> Iterator[Rating]:
    where = f"project {project.id} ({project.annotator})"
    for task in mirror.tasks[project.key]:
        chain_id = chain_of(task)
        for annotation, flag in mirror.acts(project, task):
            if annotation.is_skip and (flag or chain_id not in chain_ids):
                continue
            if chain_id not in chain_ids:
                problems["unknown_task", where, None] += 1
                continue
            if (
                flag
                and not flag.startswith((EDITED_BY, GIVEN_BY))
                and (annotation.source, annotation.rated_at) in accepted
            ):
                continue  # It was sound when it was pulled; the task was changed afterwards.
            if flag:
                problems["flagged_ratings", where, flag] += 1
            unanswered: Rating = {
                "behaviour": "",
                "value": None,
                "version": "",
                "rated_at": annotation.rated_at,
                # An adjudicator can have several tasks for one chain, and skips just this one.
                "source": annotation.source + SKIPPED * bool(annotation.is_skip and project.round),
                "note": annotation.note(),
                "seconds": annotation.seconds,
                "chain_id": chain_id,
                "annotator": mirror.email(project, annotation.author),
                "kind": project.kind,
                "role": VOTE if project.round else REVIEW if project.is_review else RULING,
                "round": project.round,
                "flag": flag,
            }
            for behaviour, version in project.versions.items():
                choices = tuple(annotation.controls.get(behaviour, ()))
                if choices and choices not in _ANSWERS:
                    problems["altered_form", where, None] += 1
                    continue
                yield unanswered | {
                    "behaviour": behaviour,
                    "value": _ANSWERS.get(choices),
                    "version": version,
                }


def _summary(
    project: Project, tasks: list[Task], ratings: list[Rating], skips: list[Skip]
) -> ProjectPulled:
    sound = sorted((rating for rating in ratings if not rating["flag"]), key=time_of)
    last = {(rating["chain_id"], rating["behaviour"]): rating["value"] for rating in sound}
    rated = {chain_id for (chain_id, _), value in last.items() if value is not None}
    skipped = {each["chain_id"] for each in skips if each["annotator"] == project.annotator}
    return {
        "round": project.round,
        "annotator": project.annotator,
        "project": project.id,
        "tasks": len(tasks),
        "rated": len(rated),
        "skipped": len(skipped - rated),
        "flagged": len({rating["source"] for rating in ratings if rating["flag"]}),
    }
