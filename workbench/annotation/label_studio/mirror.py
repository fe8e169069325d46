"""The study's projects as they stand on the server, and the means to put them right."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from workbench.annotation.annotations import (
    EDITED_BY,
    GIVEN_BY,
    PREDICTED,
    Annotation,
    read_annotations,
)
from workbench.annotation.label_studio.form import form_xml, instructions_html, open_field
from workbench.annotation.label_studio.server import Server
from workbench.annotation.label_studio.tasks import Task, TaskData, chain_of, is_intact, sealed
from workbench.errors import WorkbenchError
from workbench.hashing import digest
from workbench.io.files.row import Row
from workbench.results.annotation import ProjectSent
from workbench.rows import Skip
from workbench.study.folder import StudyFolder
from workbench.study.ratings.team import Project, load_team, save_team
from workbench.study.storage.parquet import chunked

_TASKS_A_REQUEST = 500
_LONGEST_TITLE = 50


class Mirror:
    """Reads the server once. Needs the study's lock."""

    def __init__(self, study: StudyFolder, server: Server) -> None:
        self.study = study
        self.server = server
        self.team = load_team(study)
        self.members = server.members()
        self.tasks: dict[str, list[Task]] = {}
        """By the key of each project that the server has."""
        self._copies: dict[str, list[int]] = {}
        self._pulled = _pulled_acts(study)
        on_server = server.projects()
        for project in self.team.projects:
            # By number and birth time too, in case someone rewrote the description.
            copies = [
                each
                for each in on_server
                if project.key in each["description"]
                or (each["id"], each["created_at"]) == (project.id, project.created_at)
            ]
            if copies:
                project.id = copies[0]["id"]
                project.created_at = copies[0]["created_at"]
                self._copies[project.key] = [each["id"] for each in copies]
                self._read(project)
                self._note_account(project)

    def save(self) -> None:
        self.team.url = self.server.url
        save_team(self.study, self.team)

    def live(self) -> list[Project]:
        return [project for project in self.team.projects if project.key in self.tasks]

    def find(self, annotator: str, number: int | None, is_review: bool = False) -> Project | None:
        wanted = (annotator, number, is_review)
        matches = [p for p in self.live() if (p.annotator, p.round, p.is_review) == wanted]
        return matches[-1] if matches else None

    def create(
        self, annotator: str, kind: str, number: int | None, is_review: bool = False
    ) -> Project:
        codebook = self.study.codebook
        unborn = [
            p
            for p in self.team.projects
            if (p.annotator, p.round, p.is_review, p.id) == (annotator, number, is_review, None)
        ]
        project = next((p for p in unborn if p.versions == codebook.versions), None)
        if project is None:
            project = Project(
                annotator, kind, number, versions=codebook.versions, is_review=is_review
            )
            self.team.projects.append(project)
        self.save()  # First, so that a lost reply cannot orphan the project.
        name = f"Round {number}" if number else "Review" if is_review else "Adjudication"
        form = self._form_for(project)
        created = self.server.create_project(
            title=f"{name}: {annotator}"[:_LONGEST_TITLE],
            description=f"For {annotator} alone. {codebook.content_warning} [{project.key}]",
            form=form,
            instructions=instructions_html(codebook),
        )
        project.form = digest(form)
        project.id = created["id"]
        project.created_at = created["created_at"]
        self.tasks[project.key] = []
        self._copies[project.key] = [created["id"]]
        self._note_account(project)
        self.save()
        return project

    def renew_form(self, project: Project) -> None:
        """Gives a round under way today's layout, if its definitions are today's."""
        if project.versions != self.study.codebook.versions or project.id is None:
            return
        if project.form != digest(form := self._form_for(project)):
            self.server.set_form(project.id, form, instructions_html(self.study.codebook))
            project.form = digest(form)
            self.save()

    def _form_for(self, project: Project) -> str:
        # Once there, the marks stay: the server keeps a control that has been used.
        project.has_marks |= self.study.settings.annotation.evidence and project.round is not None
        return form_xml(
            self.study.codebook, project.round is None, project.has_marks, self.server.is_own
        )

    def acts(self, project: Project, task: Task) -> list[tuple[Annotation, str | None]]:
        """Each answer and skip, with the reason why it is not the annotator's own, if any."""
        data = task["data"]
        asked = [name for name in project.versions if project.round or data.get(open_field(name))]
        pulled = self._pulled[project.annotator, project.round, chain_of(task)]
        found = []
        row = Row(task, f"Task {task['id']} at {self.server.url}")
        for each in read_annotations(row, with_skips=True):
            # What an earlier pull saw of it tells more than the form can.
            if earlier := [act for act in pulled if each.created_at <= act[0] < each.rated_at]:
                each = replace(each, was_skip=not max(earlier)[1])
            found.append((each.last_act(asked), self._flag(project, task, each)))
        return found

    def answers(self, project: Project, task: Task) -> list[tuple[Annotation, str | None]]:
        return [(each, flag) for each, flag in self.acts(project, task) if not each.is_skip]

    def skips(self, project: Project) -> Iterator[Skip]:
        """Anyone's. Another's leaves the task in the annotator's queue."""
        for task in self.tasks[project.key]:
            for each, _ in self.acts(project, task):
                if each.is_skip:
                    yield {
                        "chain_id": chain_of(task),
                        "annotator": self.email(project, each.editor or each.author),
                        "queue": project.annotator,
                        "round": project.round,
                        "skipped_at": each.rated_at,
                        "note": each.note(),
                    }

    def email(self, project: Project, account: str) -> str:
        if account == str(project.account):
            return project.annotator
        return (
            self.members.get(int(account), f"account {account}") if account.isdigit() else account
        )

    def reconcile(
        self,
        project: Project,
        wanted: Sequence[TaskData],
        identify: Callable[[TaskData], Hashable],
        also_keep: Collection[Hashable] = (),
    ) -> ProjectSent:
        """Leave one usable copy of each wanted task, never removing one with work on it."""
        assert project.id is not None
        usable = self._usable(project)
        present = {identify(task["data"]) for task in usable}
        missing = [data for data in wanted if identify(data) not in present]
        for batch in chunked(missing, _TASKS_A_REQUEST):
            self.server.import_tasks(project.id, list(map(sealed, batch)))
        if missing:
            self._read(project)
            usable = self._usable(project)
        if lacking := set(map(identify, wanted)) - {identify(task["data"]) for task in usable}:
            raise WorkbenchError(
                f"Label Studio accepted the tasks, but project {project.id} lacks "
                f"{len(lacking):,} of them. Run the command again to send those."
            )
        # An import that timed out here can finish there, after a later push has sent it again.
        unclaimed = {*map(identify, wanted), *also_keep}
        kept = set()
        for task in sorted(usable, key=lambda task: not has_work(task)):
            if (identity := identify(task["data"])) in unclaimed:
                unclaimed.remove(identity)
                kept.add(task["id"])
        ours = (task for task in self.tasks[project.key] if "checksum" in (task.get("meta") or {}))
        surplus = [task["id"] for task in ours if task["id"] not in kept and not has_work(task)]
        removed = sum(self.server.delete_task_if_unanswered(task) for task in reversed(surplus))
        return {
            "annotator": project.annotator,
            "project": project.id,
            "tasks": len(self.tasks[project.key]) - removed,
            "added": len(missing),
            "removed": removed,
            "link": self.server.link(project.id),
        }

    def _note_account(self, project: Project) -> None:
        numbers = {email: number for number, email in self.members.items()}
        project.account = project.account or numbers.get(project.annotator)

    def _read(self, project: Project) -> None:
        """A request that was sent twice can leave two projects; answers in either are read."""
        tasks = [task for number in self._copies[project.key] for task in self.server.tasks(number)]
        self.tasks[project.key] = sorted(tasks, key=lambda task: task["id"])

    def _usable(self, project: Project) -> list[Task]:
        """Any answer completes a task, and the annotator is then never offered it again."""
        intact = filter(is_intact, self.tasks[project.key])
        if project.round is None:  # A dispute is wanted only while it is open.
            return [task for task in intact if not task["annotations"]]
        return [
            task
            for task in intact
            if not ((answers := self.answers(project, task)) and all(flag for _, flag in answers))
        ]

    def _flag(self, project: Project, task: Task, annotation: Annotation) -> str | None:
        if (author := self.email(project, annotation.author)) != project.annotator:
            return GIVEN_BY + author
        if annotation.editor:
            return EDITED_BY + self.email(project, annotation.editor)
        if annotation.predicted:
            return PREDICTED
        return None if is_intact(task) else "the task's text was changed on the server"


def _pulled_acts(study: StudyFolder) -> defaultdict[tuple, set[tuple[datetime, bool]]]:
    """By queue, round and chain: the time of each stored act, and whether it is an answer."""
    acts = defaultdict(set)
    for skip in study.skips.rows():
        acts[skip["queue"], skip["round"], skip["chain_id"]].add((skip["skipped_at"], False))
    for each in study.ratings.rows(["annotator", "round", "chain_id", "rated_at", "value"]):
        if each["value"] is not None and each["rated_at"]:
            acts[each["annotator"], each["round"], each["chain_id"]].add((each["rated_at"], True))
    return acts


def has_work(task: Task) -> bool:
    return bool(task["annotations"] or task.get("drafts"))
