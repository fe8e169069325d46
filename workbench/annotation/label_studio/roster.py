"""Changes to the team. Each ends in a push, so that the server follows at once."""

import re
from collections.abc import Sequence

from workbench.annotation.label_studio.connection import connect
from workbench.annotation.label_studio.mirror import Mirror
from workbench.annotation.label_studio.own_server.private import (
    password_name,
    secret,
    stored_secret,
)
from workbench.annotation.label_studio.push import send_rounds
from workbench.annotation.record import require_kind
from workbench.errors import Notice, WorkbenchError, brief, listing
from workbench.results.annotation import Pushed
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import HUMAN
from workbench.study.ratings.team import Annotator


def update_and_push(
    study: StudyFolder,
    url: str | None,
    token: str | None,
    *,
    joining: Sequence[str] = (),
    leaving: Sequence[str] = (),
    invite: bool = False,
    kind: str | None = None,
    raters: int | None = None,
) -> Pushed:
    """With `invite`, those `joining` get an account if they lack one; without, they need one."""
    require_kind(kind)
    if raters is not None and raters < 0:
        raise WorkbenchError(
            f"Expected --raters to be 1 or more, or 0 for everyone; found {raters}."
        )
    if not (invite or leaving or study.frames.shards()):
        raise WorkbenchError("No chains have been drawn yet. Run `workbench sample` first.")
    joining = list(map(as_email, joining))
    leaving = list(map(as_email, leaving))
    server = connect(study, url, token)
    warnings = []
    with study.writing():
        mirror = Mirror(study, server)
        team = mirror.team
        if unknown := [email for email in leaving if email not in team.annotators]:
            raise WorkbenchError(
                f"{listing(unknown)} is not on the team, which is {listing(team.active)}. "
                "Correct the address."
            )
        if not invite:
            require_accounts(mirror, joining)
        if not (joining or team.annotators):
            joining = [server.owner]
            text = (
                "The study has no annotators, so the chains go to {owner} alone. κ needs two or "
                "more: `workbench annotators add EMAIL...`."
            )
            warnings.append(Notice("no_annotators", text, owner=server.owner))
        for email in joining:
            annotator = team.annotators.setdefault(email, Annotator(kind or HUMAN))
            if kind not in (None, annotator.kind):
                raise WorkbenchError(f"{email} rates as {annotator.kind} here. Drop --kind.")
            annotator.active = True
        for email in leaving:
            team.annotators[email].active = False
        warnings += _make_accounts(mirror, invited=joining)
        result = send_rounds(mirror, raters)
    return result | {"warnings": warnings + result["warnings"]}


def as_email(text: str) -> str:
    if not re.fullmatch(r"[^@\s,]+@[^@\s,]+", email := text.strip().lower()):
        raise WorkbenchError(
            f"Expected an email address, found {brief(text)}. Label Studio names accounts by one."
        )
    return email


def require_accounts(mirror: Mirror, emails: Sequence[str]) -> None:
    members = sorted(mirror.members.values())
    if strangers := [email for email in emails if email not in members]:
        raise WorkbenchError(
            f"{mirror.server.url} has no account for {listing(strangers)}; it has "
            f"{listing(members)}. Correct the address, or run `workbench annotators add EMAIL`."
        )


def _make_accounts(mirror: Mirror, invited: Sequence[str]) -> list[Notice]:
    """For those just invited, and again, with the same passwords, after a server is lost."""
    warnings = []
    for email in sorted(set(mirror.team.active) - set(mirror.members.values())):
        if email in invited or stored_secret(mirror.study, password_name(email)):
            mirror.server.sign_up(email, secret(mirror.study, password_name(email)))
            mirror.members = mirror.server.members()
        else:
            text = "{email} has no account here. Run `workbench annotators add {email}`."
            warnings.append(Notice("no_account", text, email=email))
    return warnings
