"""Lists what came into the study."""

from workbench.results.study import Listed, Logged
from workbench.study.folder import StudyFolder
from workbench.study.history import History, Step


def list_history(study: StudyFolder) -> Logged:
    history = study.history
    warnings = []
    if count := sum(step.entry["options"] is None for step in history.steps):
        warnings.append(
            f"The first {count:,} entries are worked out from what an earlier release stored. They "
            "are in order within each table only, and their times and options are not known."
        )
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
