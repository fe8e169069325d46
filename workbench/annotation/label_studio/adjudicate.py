"""Sends disputed chains to an adjudicator, with the votes and the notes."""

import json
from collections import defaultdict
from functools import partial

import pandas as pd

from workbench.annotation.label_studio.connection import connect
from workbench.annotation.label_studio.form import NOTES_FIELD, open_field, votes_field
from workbench.annotation.label_studio.mirror import Mirror
from workbench.annotation.label_studio.own_server.private import write_login
from workbench.annotation.label_studio.pull import store_answers
from workbench.annotation.label_studio.roster import as_email, require_accounts
from workbench.annotation.label_studio.tasks import TaskData, tasks_for
from workbench.annotation.record import require_kind
from workbench.errors import WorkbenchError
from workbench.results.annotation import Adjudication
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.examples import contradicted
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    EVIDENCE_KEY,
    HUMAN,
    RULING,
    VOTE,
    consensus,
    current_evidence,
    current_ratings,
)


def adjudicate(
    study: StudyFolder,
    url: str | None,
    token: str | None,
    by: str | None,
    everything: bool,
    kind: str | None,
    is_review: bool,
) -> Adjudication:
    """Send the ties, or with `everything` each split vote, that have no ruling yet.

    A review sends the labels that the classifier contradicts instead, to a project of its own.
    """
    require_kind(kind)
    if is_review and everything:
        raise WorkbenchError("--all and --contradicted are separate jobs. Give one at a time.")
    card = require_card(study) if is_review else None
    server = connect(study, url, token)
    with study.writing():
        mirror = Mirror(study, server)
        judge = as_email(by) if by else server.owner
        require_accounts(mirror, [judge])
        known = {project.annotator: project.kind for project in mirror.team.projects}
        if kind not in (None, known.get(judge, kind)):
            raise WorkbenchError(f"{judge} rates as {known[judge]} here. Drop --kind.")
        warnings = store_answers(mirror)["warnings"]
        ratings, outdated = current_ratings(study)
        labels = consensus(ratings)
        bases = ["tie", "majority"] if everything else ["tie"]
        disputes = contradicted(study, card) if card else labels[labels["basis"].isin(bases)]
        tasks = _tasks(study, ratings, labels, disputes)

        project = mirror.find(judge, None, is_review)
        if project and (project.versions != study.codebook.versions or not project.form):
            project = None
        # One adjudicator at a time: what others have not opened is taken back.
        for other in mirror.live():
            if other.round is None and other.is_review == is_review and other is not project:
                mirror.reconcile(other, [], json.dumps)
        if project is None and tasks:
            project = mirror.create(judge, known.get(judge) or kind or HUMAN, None, is_review)
        if project:
            mirror.renew_form(project)
        identify = partial(json.dumps, sort_keys=True)
        sent = mirror.reconcile(project, tasks, identify) if project else None
        login = (
            write_login(study, judge, server.public_url, [])
            if judge not in mirror.team.active
            else None
        )
    return {
        "adjudicator": judge,
        "chains": len(tasks),
        "disputes": len(disputes),
        "split_votes_not_sent": 0
        if everything or is_review
        else int((labels["basis"] == "majority").sum()),
        "project": sent,
        "login_file": str(login) if login else None,
        "warnings": warnings + outdated,
    }


def _tasks(
    study: StudyFolder, ratings: pd.DataFrame, labels: pd.DataFrame, disputes: pd.DataFrame
) -> list[TaskData]:
    tasks = tasks_for(study, set(disputes["chain_id"]))
    to_rule = set(zip(disputes["chain_id"], disputes["behaviour"], strict=True))
    for task in tasks.values():
        task |= {votes_field(name): "No votes" for name in study.codebook.names}
        task |= {
            open_field(name): "Needs your ruling" * ((task["chain_id"], name) in to_rule)
            for name in study.codebook.names
        }
    votes = ratings[(ratings["role"] == VOTE) & ratings["chain_id"].isin(list(tasks))]
    votes = votes.sort_values("annotator")
    by_behaviour = dict(list(votes.groupby(["chain_id", "behaviour", "kind"])))
    for label in labels[labels["chain_id"].isin(list(tasks))].itertuples():
        if label.basis == RULING:
            text = f"Ruled {'yes' if label.label else 'no'}"
        else:
            cast = by_behaviour[label.chain_id, label.behaviour, label.kind]
            sides = {"Yes": cast[cast["value"]], "No": cast[~cast["value"]]}
            text = ". ".join(
                f"{word}: {', '.join(side['annotator'])}"
                for word, side in sides.items()
                if len(side)
            )
        mark = "▶ TO RULE. " if (label.chain_id, label.behaviour) in to_rule else ""
        tasks[label.chain_id][votes_field(label.behaviour)] = mark + text
    remarks = _remarks(study, votes)
    for chain_id, task in tasks.items():
        task[NOTES_FIELD] = "\n\n".join(remarks[chain_id]).replace("\0", "\ufffd") or "No notes"
    return list(tasks.values())


def _remarks(study: StudyFolder, votes: pd.DataFrame) -> defaultdict[str, list[str]]:
    """By chain, its raters' notes and the passages that they marked."""
    found = defaultdict(list)
    noted = votes.dropna(subset="note").drop_duplicates(["chain_id", "annotator", "note"])
    for vote in noted.itertuples():
        found[vote.chain_id].append(f"{vote.annotator} noted: {vote.note}")
    for skip in study.skips.rows():
        if skip["note"]:
            found[skip["chain_id"]].append(
                f"{skip['annotator']} skipped, and noted: {skip['note']}"
            )
    spans = current_evidence(study).merge(votes[EVIDENCE_KEY].drop_duplicates())
    chains = study.chains.by_chain(set(spans["chain_id"]), ["chain"])
    titles = {each.name: each.title for each in study.codebook.behaviours}
    for span in spans.sort_values(["behaviour", "annotator", "start"]).itertuples():
        passage = " ".join(chains[span.chain_id]["chain"][span.start : span.end].split())
        found[span.chain_id].append(
            f"{span.annotator} marked for {titles[span.behaviour]}: “{passage}”"
        )
    return found
