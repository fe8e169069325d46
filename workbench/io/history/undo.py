"""Lists the history, and withdraws an entry. Withdrawing an undo restores what that took out."""

from dataclasses import dataclass, field

from workbench.errors import Notice, WorkbenchError, listing
from workbench.formats import counted
from workbench.results.study import Listed, Logged, Undone
from workbench.study.classifiers.cards import all_cards
from workbench.study.corpus.stale import is_stale, stale_results
from workbench.study.folder import StudyFolder
from workbench.study.history import CLASSIFIED_COLUMNS, History, Step, classified
from workbench.study.ratings.current import latest_ratings
from workbench.study.ratings.team import load_team
from workbench.study.storage.shards import rows_of, values_of


@dataclass
class _Dependents:
    grave: list[str] = field(default_factory=list)
    """People's work rests on these, so they take --force."""
    others: list[str] = field(default_factory=list)


def undo(study: StudyFolder, number: int | None, force: bool, dry_run: bool) -> Undone:
    with study.writing(dry_run):
        history = study.history
        target = _target(history, number)
        after = study.supposing([target])
        was = {step.number: step for step in history.current() if step.table != "undos"}
        stays = {
            s.number: s
            for s in after.history.current()
            if s.number <= len(history.steps) and s.table != "undos"
        }
        leaving = [step for number, step in was.items() if number not in stays]
        returning = [step for number, step in stays.items() if number not in was]
        _require_draws_in_order(after.history, [*leaving, *returning])
        _require_nothing_twice(after.history, returning)
        found = _dependents(study, after, leaving)
        if found.grave and not (force or dry_run):
            raise WorkbenchError(
                " ".join([f"Nothing was undone, since work rests on {target}.", *found.grave])
                + f" To go on, run `workbench undo {target.number} --force`. Nothing is erased."
            )
        stale = _stale(after)
        if not dry_run:
            entry = history.new_entry("undo", {"force": force}, withdraws=[target])
            if outdates := study.labels_of(_read_otherwise(leaving, returning)):
                entry["outdates"] = outdates
            study.undos.append([{"entry": target.entry["id"]}], entry)
    text = "Stale, since they used withdrawn rows: {names}."
    warnings = [Notice("stale_results", text, names=listing(stale))] if stale else []
    if found.grave and dry_run and not force:
        warnings.append(
            Notice("needs_force", "People's work rests on it, so this undo needs --force.")
        )
    shown = history if dry_run else study.history
    return {
        "number": None if dry_run else len(history.steps) + 1,
        "undone": target.number,
        "withdrawn": [listed(shown, step) for step in leaving],
        "restored": [listed(shown, step) for step in returning],
        "depends": found.grave + found.others,
        "stale": stale,
        "dry_run": dry_run,
        "warnings": warnings,
    }


def _target(history: History, number: int | None) -> Step:
    if not history.steps:
        raise WorkbenchError("There is nothing to undo: the study has no import, pull or draw.")
    if number is None:
        return history.steps[-1]
    if not 1 <= number <= len(history.steps):
        raise WorkbenchError(
            f"Expected an entry from 1 to {len(history.steps)}, found {number}. `workbench "
            "history` lists them."
        )
    step = history.steps[number - 1]
    if by := history.withdrawn_by.get(step.entry["id"]):
        raise WorkbenchError(
            f"Already withdrawn: {step}, by {by}. To bring it back, run `workbench undo "
            f"{by.number}`."
        )
    return step


def _require_draws_in_order(after: History, changing: list[Step]) -> None:
    """A draw's probabilities hold only beside the very draws that stood before it."""
    for step in (each for each in changing if each.table == "frames"):
        if later := [each for each in after.current("frames") if each.number > step.number]:
            raise WorkbenchError(
                f"The probabilities of {later[-1]} rest on which draws stood before it, {step} "
                f"among them. Run `workbench undo {later[-1].number}` first."
            )


def _require_nothing_twice(after: History, returning: list[Step]) -> None:
    for step in returning:
        if column := {"chains": "chain_id", "items": "item_id"}.get(step.table):
            own = values_of([step.shard], column)
            for other in after.current(step.table):
                if other != step and (twice := own & values_of([other.shard], column)):
                    raise WorkbenchError(
                        f"Restoring {step} would count {len(twice):,} {step.table} twice, since "
                        f"{other} has them too. Run `workbench undo {other.number}` first."
                    )


def _read_otherwise(leaving: list[Step], returning: list[Step]) -> set[str]:
    """The chains that stay, but which a classifier will now see with another question or answer."""

    def seen(steps: list[Step]) -> dict[str, int]:
        shards = (step.shard for step in steps if step.table == "chains" and leaving and returning)
        rows = rows_of(shards, ["chain_id", *CLASSIFIED_COLUMNS])
        return {row["chain_id"]: classified(row) for row in rows}

    before, after = seen(leaving), seen(returning)
    return {chain_id for chain_id in before.keys() & after if before[chain_id] != after[chain_id]}


def _dependents(study: StudyFolder, after: StudyFolder, leaving: list[Step]) -> _Dependents:
    found = _Dependents()
    pushed = {project.round for project in load_team(study).projects if project.round}
    for step in leaving:
        if step.table == "chains":
            _of_chains(
                study,
                values_of([step.shard], "chain_id") - after.chains.values("chain_id"),
                pushed,
                found,
            )
        elif step.table == "items":
            gone = values_of([step.shard], "item_id") - after.items.values("item_id")
            if count := int(study.chains.frame(["item_id"])["item_id"].isin(gone).sum()):
                found.others.append(f"The study keeps {counted(count, 'chain')} of these items.")
        elif step.table == "frames" and (rounds := values_of([step.shard], "round") & pushed):
            found.grave.append(
                f"Round {listing(rounds)} has been pushed. Its ratings stay, but correct no share, "
                "and the next push takes back the tasks that nobody has touched."
            )
        elif step.entry["command"] == "pull":
            found.others.append(
                "Label Studio still has these answers, and the next pull or push stores them "
                "again unless they are deleted there."
            )
        later = [
            s
            for s in after.history.current(step.table)
            if s.number > step.number and s.entry["files"]
        ]
        if later and step.table in ("chains", "items"):
            found.others.append(
                f"Any of these {step.table} that a later file also held go too. Import that file "
                "again to keep them."
            )
    return found


def _of_chains(study: StudyFolder, gone: set[str], pushed: set[int], found: _Dependents) -> None:
    ratings = latest_ratings(study)
    if len(own := ratings[ratings["chain_id"].isin(gone)]):
        found.grave.append(
            f"{own['chain_id'].nunique():,} of its chains got {counted(len(own), 'rating')}, by "
            f"{listing(sorted(own['annotator'].unique()), 5)}, which are withdrawn with them."
        )
    frames = study.frames.frame(["chain_id", "round", "drawn"])
    for number, drawn in frames[frames["drawn"] & frames["chain_id"].isin(gone)].groupby("round"):
        state = "has been pushed, and loses" if number in pushed else "loses"
        (found.grave if number in pushed else found.others).append(
            f"Round {number} {state} {len(drawn):,} of its chains."
        )
    if count := len(gone & study.labels.values("chain_id")):
        found.others.append(f"The labels of {counted(count, 'chain')} are withdrawn with them.")


def _stale(study: StudyFolder) -> list[str]:
    versions = [card["version"] for card in all_cards(study) if is_stale(study, card)]
    return [*(f"classifier {version}" for version in versions), *stale_results(study)]


def list_history(study: StudyFolder) -> Logged:
    history = study.history
    warnings = []
    if count := sum(step.entry["options"] is None for step in history.steps):
        text = (
            "The first [entry is|{count:,} entries are] worked out from what an earlier release "
            "stored. The order holds within each table only, and the times and options are not "
            "known."
        )
        warnings.append(Notice("inferred_history", text, count=count))
    return {"entries": [listed(history, step) for step in history.steps], "warnings": warnings}


def listed(history: History, step: Step) -> Listed:
    entry = step.entry
    by = history.withdrawn_by.get(entry["id"])
    return {
        "number": step.number,
        "command": entry["command"],
        "at": entry["at"],
        "files": step.names,
        "options": entry["options"],
        "added": 0 if step.table == "undos" else entry["added"],
        "withdraws": [
            each.number for each in history.steps if each.entry["id"] in entry["withdraws"]
        ],
        "withdrawn_by": by.number if by else None,
    }
