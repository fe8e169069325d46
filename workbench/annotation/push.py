"""Sends the drawn chains to Label Studio: one project for each annotator and round."""

from collections import defaultdict
from collections.abc import Sequence

from workbench.annotation.connection import connect, locate
from workbench.annotation.form import form_xml, instructions_html, task_data
from workbench.annotation.record import require_kind
from workbench.annotation.server import Server
from workbench.errors import WorkbenchError, listing
from workbench.files.write import Record, chunked
from workbench.hashing import derive_seed
from workbench.study.draws import drawn_chains
from workbench.study.folder import StudyFolder
from workbench.study.projects import Project, Projects, load_projects, save_projects
from workbench.study.ratings import HUMAN, current_ratings

_TASKS_A_REQUEST = 500
_LONGEST_TITLE = 50


def push(
    study: StudyFolder,
    url: str | None,
    token: str | None,
    annotators: Sequence[str],
    kind: str | None,
) -> Record:
    require_kind(kind)
    if not study.frames.shards():
        raise WorkbenchError("No chains have been drawn yet. Run `workbench sample` first.")
    server = connect(study, url, token)
    with study.writing():
        sample, state = drawn_chains(study), load_projects(study)
        team, warnings = _team(server, state, annotators, kind)
        on_server, tasks = server.projects(), sampled_tasks(study)
        state.url = server.url
        _assign(state, sorted(map(int, sample["round"].unique())), team)
        save_projects(study, state)  # The whole plan first, so that a rerun finishes it.
        results = []
        for number, annotator in sorted({(p.round, p.annotator) for p in state.projects}):
            mine = [p for p in state.projects if (p.round, p.annotator) == (number, annotator)]
            chain_ids = set(sample.loc[sample["round"] == number, "chain_id"])
            chain_ids -= _rated_by(study, annotator)
            if found := [(p, match) for p in mine if (match := locate(p, on_server))]:
                project, match = found[-1]
            elif chain_ids:
                project = mine[-1]
                if project.id is not None:  # It was lost, or is on another server.
                    project = Project(number, annotator, project.kind)
                    state.projects.append(project)
                project.versions = study.codebook.versions
                save_projects(study, state)
                match = _create(study, server, project)
            else:
                continue
            project.id, project.created_at = match["id"], match["created_at"]
            save_projects(study, state)
            if project.versions != study.codebook.versions:
                warnings.append(
                    f"The project of {annotator} for round {number} keeps the definitions that it "
                    "was pushed with. Draw a new round to use the present codebook."
                )
            order = sorted(chain_ids, key=lambda c: derive_seed(study.settings.seed, annotator, c))
            counts = _reconcile(server, match["id"], [tasks[chain_id] for chain_id in order])
            summary = {"round": number, "annotator": annotator, "project": match["id"]}
            results.append(summary | counts | {"link": server.link(match["id"])})
    return {"url": server.url, "projects": results, "warnings": warnings}


def sampled_tasks(study: StudyFolder) -> dict[str, dict[str, str]]:
    drawn = set(drawn_chains(study)["chain_id"])
    columns = ["chain_id", "context", "question", "options", "chain", "cot_answer"]
    return {
        c["chain_id"]: task_data(c) for c in study.chains.rows(columns) if c["chain_id"] in drawn
    }


def _team(
    server: Server, state: Projects, annotators: Sequence[str], kind: str | None
) -> tuple[dict[str, str], list[str]]:
    """Each annotator's kind: those named, else the last round's, else the token's owner."""
    known = {project.annotator: project.kind for project in state.projects}
    last = max((project.round for project in state.projects), default=None)
    emails = [email.strip().lower() for email in annotators]
    members = sorted(server.members().values())
    if strangers := [email for email in emails if email not in members]:
        raise WorkbenchError(
            f"{server.url} has no account for {listing(strangers)}; it has {listing(members)}. "
            "Correct the address, or invite them from the server's Organization page first."
        )
    emails = emails or [project.annotator for project in state.projects if project.round == last]
    warnings = []
    if not emails:
        emails = [server.owner]
        warnings.append(
            f"No annotator was named, so the chains go to {server.owner} alone. κ needs two or "
            "more, each with a project of their own: add --annotator EMAIL for each."
        )
    for email in emails:
        if kind and known.get(email, kind) != kind:
            raise WorkbenchError(f"{email} rates as {known[email]} in this study. Drop --kind.")
    return {email: known.get(email) or kind or HUMAN for email in emails}, warnings


def _assign(state: Projects, rounds: list[int], team: dict[str, str]) -> None:
    """Give the team the rounds that nobody has yet, or else the latest."""
    assigned = {(project.round, project.annotator) for project in state.projects}
    for number in sorted(set(rounds) - {number for number, _ in assigned}) or rounds[-1:]:
        state.projects += [
            Project(number, email, kind)
            for email, kind in team.items()
            if (number, email) not in assigned
        ]


def _rated_by(study: StudyFolder, annotator: str) -> set[str]:
    ratings, _ = current_ratings(study)
    answered = ratings[ratings["annotator"] == annotator].groupby("chain_id").size()
    return set(answered[answered == len(study.codebook.names)].index)


def _create(study: StudyFolder, server: Server, project: Project) -> Record:
    return server.create_project(
        title=f"Round {project.round}: {project.annotator}"[:_LONGEST_TITLE],
        description=f"For {project.annotator} alone. {study.codebook.content_warning} "
        f"[{project.key}]",
        form=form_xml(study.codebook),
        instructions=instructions_html(study.codebook),
    )


def _reconcile(server: Server, project_id: int, wanted: list[dict[str, str]]) -> Record:
    """Add the tasks that the project lacks, and check that each is then there."""
    present = _by_chain(server.tasks(project_id))
    missing = [task for task in wanted if task["chain_id"] not in present]
    for batch in chunked(missing, _TASKS_A_REQUEST):
        server.import_tasks(project_id, batch)
    if missing:
        present = _by_chain(server.tasks(project_id))
    if lost := [task for task in wanted if task["chain_id"] not in present]:
        raise WorkbenchError(
            f"Label Studio accepted the tasks, but project {project_id} lacks {len(lost):,} of "
            "them. Run `workbench push` again to send those."
        )
    # An import that timed out here can still finish there, after a later push sent it again.
    for chain_id, copies in present.items():
        copies.sort(key=lambda task: (not _has_work(task), task["id"]))
        for copy in copies[1:]:
            if chain_id and not _has_work(copy):
                server.delete_task(copy["id"])
    return {"added": len(missing), "tasks": len(present)}


def _by_chain(tasks: list[Record]) -> dict[str | None, list[Record]]:
    copies = defaultdict(list)
    for task in tasks:
        copies[task["data"].get("chain_id")].append(task)
    return copies


def _has_work(task: Record) -> bool:
    return bool(task["annotations"] or task.get("drafts"))
