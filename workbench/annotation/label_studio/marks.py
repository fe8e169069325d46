"""Stores the passages that annotators highlight, as evidence."""

from collections import defaultdict
from datetime import timedelta

from workbench.annotation.annotations import Annotation
from workbench.annotation.label_studio.mirror import Mirror
from workbench.annotation.label_studio.tasks import chain_of
from workbench.errors import Notice, brief, listing
from workbench.rows import Evidence


def store_marks(mirror: Mirror) -> tuple[int, list[Notice]]:
    """Returns how many are new, and warnings.

    An annotator's latest form holds all of theirs, and only those beside a yes are evidence.
    """
    study = mirror.study
    answered = [
        (project, chain_of(task), annotation)
        for project in mirror.live()
        if project.has_marks
        for task in mirror.tasks[project.key]
        for annotation, flag in mirror.acts(project, task)
        if not flag
    ]
    if not answered:
        return 0, []
    chains = study.chains.by_chain({chain_id for _, chain_id, _ in answered}, ["chain"])
    times = defaultdict(set)
    for span in study.evidence.rows():
        times[span["chain_id"], span["annotator"], span["behaviour"]].add(span["marked_at"])
    new: list[Evidence] = []
    astray: list[str] = []
    for project, chain_id, annotation in sorted(answered, key=lambda each: each[2].rated_at):
        if chain_id not in chains:
            continue
        spans = _spans(annotation, chains[chain_id]["chain"], astray)
        for behaviour, version in project.versions.items():
            known = times[chain_id, project.annotator, behaviour]
            marked = sorted(spans[behaviour]) * (annotation.controls.get(behaviour) == ["yes"])
            # Just after the form's own time, to take back whatever was stored from this form too.
            at = annotation.rated_at + timedelta(microseconds=0 if marked else 1)
            if at in known:
                continue
            for start, end in marked or [(0, 0)] * bool(known and max(known) < at):
                known.add(at)
                new.append(
                    {
                        "chain_id": chain_id,
                        "annotator": project.annotator,
                        "behaviour": behaviour,
                        "start": start,
                        "end": end,
                        "version": version,
                        "marked_at": at,
                    }
                )
    study.evidence.append(new, study.history.new_entry("pull", {"url": mirror.server.url}))
    text = (
        "{count:,} [highlight does not fit its chain, and stays|highlights do not fit their "
        "chains, and stay] on the server, such as {examples}. Have [it|them] marked again."
    )
    warning = Notice("stray_highlights", text, count=len(astray), examples=listing(astray, 2))
    return sum(span["end"] > 0 for span in new), [warning] * bool(astray)


def _spans(
    annotation: Annotation, chain: str, astray: list[str]
) -> defaultdict[str, set[tuple[int, int]]]:
    """The form shows a chain without the spaces that it starts with."""
    lead = len(chain) - len(chain.lstrip())
    found = defaultdict(set)
    for mark in annotation.highlights:
        start, end = mark.get("start"), mark.get("end")
        if not (
            isinstance(start, int)
            and isinstance(end, int)
            and 0 <= start < end <= len(chain) - lead
        ):
            astray.append(brief(mark.get("text")))
        elif _letters(mark.get("text") or chain[lead + start : lead + end]) != _letters(
            chain[lead + start : lead + end]
        ):
            astray.append(brief(mark["text"]))
        else:
            for behaviour in mark.get("labels") or ():
                found[behaviour].add((lead + start, lead + end))
    return found


def _letters(text: str) -> str:
    """Label Studio writes a line break in a highlight as a backslash and an n."""
    return "".join(filter(str.isalnum, text.replace("\\n", "")))
