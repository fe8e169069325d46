"""Raw and corrected shares of each behaviour, overall and for each part of the corpus."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.write import Record
from workbench.prevalence.caveats import caveats
from workbench.prevalence.divisions import divide, read_corpus
from workbench.prevalence.evidence import Audit, gather
from workbench.stats.prevalence import Correction, Outlook, correct, is_large_enough
from workbench.study.cards import Card, up_to_date
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table, unfamiliar_chains

_OUTDATED = {"reason": "outdated", "more_for_estimate": None, "more_for_width": None}


def check_request(study: StudyFolder, by: str | None, width: float) -> None:
    """Refuse a mistake before any labelling is spent on it."""
    if not 0 < width <= 1:
        raise WorkbenchError(
            f"Expected --width between 0 and 1, found {width}. Ten points from end to end is 0.1."
        )
    study.require_chains()
    if by is not None:
        read_corpus(study, by)


def prevalence(
    study: StudyFolder,
    card: Card,
    by: str | None = None,
    width: float = 0.1,
    label_held_out: Callable[[Collection[str]], None] | None = None,
) -> Record:
    """`label_held_out` is given the chains that the folds' models have yet to label."""
    chains = read_corpus(study, by)
    raw = label_table(study.labels, card, "label").reindex(chains.index)
    evidence, parts = gather(study, card, chains["group"]), divide(chains, by)
    everything = np.flatnonzero(~chains["steered"])
    held_out = raw
    if evidence.needs_fold_models:
        needed = chains.index[evidence.needing_predictions([everything, *(p.rows for p in parts)])]
        held_out = label_table(study.held_out, card, "label")
        if label_held_out and len(lacking := needed.difference(held_out.index)):
            label_held_out(lacking.tolist())
            held_out = label_table(study.held_out, card, "label")
        held_out = held_out.reindex(chains.index)
    undrawn = int((~evidence.drawn).sum())
    current = up_to_date(study, card)
    columns = {name: (raw[name].to_numpy(float), held_out[name].to_numpy(float)) for name in raw}

    def shares(rows: np.ndarray) -> Record:
        return {
            name: _share(
                *columns[name], evidence.audits[name], rows, undrawn, width, behaviour["confusion"]
            )
            | ({} if name in current else _OUTDATED)
            | {"meets_target": behaviour["meets_target"]}
            for name, behaviour in card["behaviours"].items()
        }

    overall = shares(everything)
    differences = unfamiliar_chains(study, card)
    is_unfamiliar = chains.index.isin(differences)
    rows: list[Record] = [
        p.heading
        | {
            "chains": len(p.rows),
            "unfamiliar": int(is_unfamiliar[p.rows].sum()),
            "behaviours": shares(p.rows),
        }
        for p in parts
    ]
    found = [s for each in [overall, *(row["behaviours"] for row in rows)] for s in each.values()]
    is_corrected = any(share["estimate"] is not None for share in found)
    return {
        "classifier": card["version"],
        "trained_on": card["trained_on"],
        "corrected_by": evidence.labelled_by if is_corrected else None,
        "chains": len(chains),
        "steered": len(chains) - len(everything),
        "labelled": len(raw.dropna()),
        "unfamiliar": len(differences),
        "by": by,
        "width": width,
        "overall": overall,
        "rows": rows,
        "co_occurrence": _co_occurrence(raw.iloc[everything].dropna()),
        "warnings": caveats(study, card, chains, evidence, overall, differences),
    }


def _share(
    raw: np.ndarray,
    held_out: np.ndarray,
    audit: Audit,
    rows: np.ndarray,
    undrawn: int,
    width: float,
    confusion: dict[str, int] | None,
) -> Record:
    rated, covered = rows[~np.isnan(audit.labels[rows])], rows[audit.chances[rows] > 0]
    size = audit.size(rows)
    outlook = Outlook(audit.chances[rows], size, undrawn)
    share = {
        "raw": _mean(raw[rows]),
        "estimate": None,
        "low": None,
        "high": None,
        "reason": None,
        "rated": len(rated),
        "missing": int(audit.missing[rows].sum()),
        "effective_size": size,
        "covered": len(covered),
        "raw_covered": _mean(raw[covered]),
        "more_for_estimate": outlook.ratings_for_a_share(),
        "more_for_width": None,
    }
    if not is_large_enough(size):
        if confusion and (scored := sum(confusion.values())):
            # Until a sample can say, plan on the error rates of cross-validation.
            errors = confusion["false_no"] / scored, confusion["false_yes"] / scored
            share["more_for_width"] = outlook.ratings_for_width(
                Correction(0.5, *errors, size), width
            )
        return share | {"reason": "too_few_ratings"}
    if np.isnan(predicted := held_out[covered].mean()):
        return share | {"reason": "not_labelled"}
    found = correct(float(predicted), audit.labels[rated], held_out[rated], audit.chances[rated])
    low, high = found.interval()
    more = outlook.ratings_for_width(found, width)
    return share | {"estimate": found.estimate, "low": low, "high": high, "more_for_width": more}


def _mean(labels: np.ndarray) -> float | None:
    known = labels[~np.isnan(labels)]
    return float(known.mean()) if len(known) else None


def _co_occurrence(labels: pd.DataFrame) -> dict[str, dict[str, int]]:
    """How many chains have both raw labels."""
    return (labels.astype("int64").T @ labels.astype("int64")).to_dict()
