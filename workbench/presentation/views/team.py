"""Getting chains rated: in Label Studio, from files, and by a judge."""

from workbench.formats import count, counted
from workbench.presentation.blocks import Blocks, Heading, Quote
from workbench.presentation.context import Context
from workbench.presentation.table import Table, measured, names, texts
from workbench.presentation.views.corpus import added, already
from workbench.results.annotation import (
    Adjudication,
    EvidenceImported,
    Pulled,
    Pushed,
    RatingsImported,
    Recorded,
    StudioStarted,
    StudioStopped,
)
from workbench.results.judge import Judged, Revision

_MOST_SKIPS = 20
_MOST_CHANGES = 30


def started(result: StudioStarted, context: Context) -> Blocks:
    verb = "is running" if result["started"] else "was running already"
    yield f"Label Studio {verb} at {result['url']}. Your own login is in {result['login_file']}."


def stopped(result: StudioStopped, context: Context) -> Blocks:
    yield "Stopped Label Studio. Its data is kept." if result["stopped"] else "It was not running."


def pushed(result: Pushed, context: Context) -> Blocks:
    if result["pulled"]:
        yield f"Stored {counted(result['pulled'], 'new rating')} first."
    if not (rows := result["projects"]):
        yield "There is nothing to rate at present."
    yield Table(
        names("annotator", (row["annotator"] for row in rows)),
        names("their link", (row["link"] for row in rows)),
        *(measured(key, rows, key, count) for key in ("round", "tasks", "added", "removed")),
        missing="it holds rulings",
    )
    for each in result["annotators"]:
        if each["login_file"]:
            yield f"Give {each['annotator']} their password and links: {each['login_file']}"
        else:
            yield f"Send {each['annotator']} their link. They log in with their own password."


def pulled(result: Pulled, context: Context) -> Blocks:
    rows = result["projects"]
    yield Table(
        names("annotator", (row["annotator"] for row in rows)),
        names("round", (row["round"] or "rulings" for row in rows)),
        *(measured(key, rows, key, count) for key in ("tasks", "rated", "skipped", "flagged")),
    )
    for skip in result["skips"][:_MOST_SKIPS]:
        note = f": {skip['note']}" if skip["note"] else "."
        yield f"{skip['annotator']} skipped {skip['chain_id']}{note}"
    if len(result["skips"]) > _MOST_SKIPS:
        yield "`workbench export skips FILE` lists every skip."
    if result["marked"]:
        yield f"Stored {counted(result['marked'], 'marked passage')}."
    yield _recorded(result)


def adjudication(result: Adjudication, context: Context) -> Blocks:
    if result["chains"] and result["project"]:
        yield (
            f"{result['adjudicator']} has {counted(result['disputes'], 'dispute')} on "
            f"{counted(result['chains'], 'chain')} to rule on, at {result['project']['link']}"
        )
        if result["login_file"]:
            yield f"That login is in {result['login_file']}."
    else:
        yield "Nothing awaits a ruling."
    if left := result["split_votes_not_sent"]:
        yield f"To send {counted(left, 'split vote')} with a majority too, add --all."


def ratings_added(result: RatingsImported, context: Context) -> Blocks:
    if result["chains"]:
        raters = f"{result['labelled_by']} by {', '.join(result['annotators'])}"
        yield f"Read ratings of {counted(result['chains'], 'chain')}, {raters}."
    yield _recorded(result)


def evidence_added(result: EvidenceImported, context: Context) -> Blocks:
    yield added(result, "span")
    if result["replaced"]:
        yield f"That replaced {result['replaced']:,} by the same annotators."


def judged(result: Judged, context: Context) -> Blocks:
    for message in result["prompt"] or ():
        yield Quote(f"{message['role']}:", message["content"])
    if result["tokens"] is not None:
        verb = (
            f"Wrote to {result['output']}"
            if result["output"]
            else "Nothing was sent. This would send"
        )
        yield (
            f"{verb} {counted(result['requests'], 'request')} on "
            f"{counted(result['chains'], 'chain')}, of about {result['tokens']:,} tokens in all"
            f"{already(result['already_present'])}."
        )
    elif result["annotator"]:
        yield (
            f"Stored {counted(result['added'], 'rating')} of {counted(result['chains'], 'chain')} "
            f"by {result['annotator']}{already(result['already_present'])}."
        )
        yield f"Positives with a quotation: {result['quoted']:,}. Without: {result['unquoted']:,}."
    for revision in result["revisions"]:
        yield from _revised(revision, context)


def _revised(revision: Revision, context: Context) -> Blocks:
    changed = revision["changed"]
    yield Heading(f"{context.title(revision['behaviour'])}, since its prompt was edited")
    yield f"{len(changed):,} of {revision['compared']:,} verdicts changed."
    rows = changed[:_MOST_CHANGES]
    agreeing = {True: "agrees", False: "disagrees", None: "not rated"}
    yield Table(
        names("chain", (each["source_id"] or each["chain_id"] for each in rows)),
        texts("verdict", ("no → yes" if each["now"] else "yes → no" for each in rows)),
        texts("with people", (agreeing[each["agrees"]] for each in rows)),
        texts("passage", (" ".join((each["passage"] or "").split()) for each in rows)),
        caption=f"The first {len(rows)}. --json has all." * (len(rows) < len(changed)),
    )
    if revision["rated"]:
        earlier = f" {revision['rated_earlier']:,} of their labels answer an earlier definition."
        yield (
            f"It agreed with people on {revision['agreed_before']:,} of {revision['rated']:,} "
            f"chains, and now does on {revision['agree_now']:,}."
            + earlier * bool(revision["rated_earlier"])
            + " This is for tuning: to report its agreement, have new chains rated."
        )


def _recorded(result: Recorded) -> str:
    return (
        f"Stored {counted(result['added'], 'new rating')}"
        + f", {result['replaced']:,} in place of an earlier answer" * bool(result["replaced"])
        + f"{already(result['unchanged'])}."
    )
