"""Prints the results of the commands that talk to Label Studio."""

from workbench.presentation.terminal.console import say, table
from workbench.results.annotation import (
    Adjudication,
    Pulled,
    Pushed,
    Recorded,
    StudioStarted,
    StudioStopped,
)

_MOST_SKIPS = 20


def show_start(result: StudioStarted) -> None:
    verb = "is running" if result["started"] else "was running already"
    say(f"Label Studio {verb} at {result['url']}. Your own login is in {result['login_file']}.")


def show_stop(result: StudioStopped) -> None:
    say("Stopped Label Studio. Its data is kept." if result["stopped"] else "It was not running.")


def show_push(result: Pushed) -> None:
    if result["pulled"]:
        say(f"Stored {result['pulled']:,} new ratings first.")
    if result["projects"]:
        figures = ["round", "tasks", "added", "removed"]
        rows = ([p["annotator"], p["link"], *map(p.get, figures)] for p in result["projects"])
        table(["annotator", "their link"], figures, rows)
    else:
        say("There is nothing to rate at present.")
    for each in result["annotators"]:
        if each["login_file"]:
            say(f"Give {each['annotator']} their password and links: {each['login_file']}")
        else:
            say(f"Send {each['annotator']} their link. They log in with their own password.")


def show_recorded(result: Recorded) -> None:
    say(
        f"Stored {result['added']:,} new ratings, of which {result['replaced']:,} replace an "
        f"earlier answer; {result['unchanged']:,} were there already."
    )


def show_pull(result: Pulled) -> None:
    figures = ["tasks", "rated", "skipped", "flagged"]
    rows = (
        [each["annotator"], each["round"] or "rulings", *map(each.get, figures)]
        for each in result["projects"]
    )
    table(["annotator"], ["round", *figures], rows)
    for skip in result["skips"][:_MOST_SKIPS]:
        note = f": {skip['note']}" if skip["note"] else "."
        say(f"{skip['annotator']} skipped {skip['chain_id']}{note}")
    if len(result["skips"]) > _MOST_SKIPS:
        say("`workbench export skips FILE` lists every skip.")
    if result["marked"]:
        say(f"Stored {result['marked']:,} marked passages.")
    show_recorded(result)


def show_adjudicate(result: Adjudication) -> None:
    if result["chains"] and result["project"]:
        say(
            f"{result['disputes']:,} disputes on {result['chains']:,} chains await "
            f"{result['adjudicator']} at {result['project']['link']}"
        )
        if result["login_file"]:
            say(f"That login is in {result['login_file']}.")
    else:
        say("Nothing awaits a ruling.")
    if left := result["split_votes_not_sent"]:
        say(f"{left:,} split votes have a majority. Send those too with --all.")
