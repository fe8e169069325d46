"""Raw and corrected shares of each behaviour, overall and for each part of the corpus."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.prevalence.audits import Audit, gather
from workbench.prevalence.caveats import caveats
from workbench.prevalence.divisions import divide, read_corpus
from workbench.results.card import BehaviourCard, Card
from workbench.results.prevalence import PartShares, Prevalence, Share
from workbench.stats.prevalence import Correction, Outlook, correct, is_large_enough
from workbench.study.cards import require_card, up_to_date
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table, labelled_ids, unfamiliar_chains


class Labellers(NamedTuple):
    corpus: Callable[[], object]
    held_out: Callable[[Card, Collection[str]], None]
    """Labels those chains with the folds' models."""


def label_and_count(
    study: StudyFolder, by: str | None, width: float, labellers: Labellers
) -> Prevalence:
    """A mistake is refused before any labelling is spent on it."""
    card = require_card(study)
    if not 0 < width <= 1:
        raise WorkbenchError(
            f"Expected --width between 0 and 1, found {width}. Ten points from end to end is 0.1."
        )
    study.require_chains()
    if by is not None:
        read_corpus(study, by)
    if study.chains.values("chain_id") - labelled_ids(study.labels, card):
        labellers.corpus()
    return prevalence(study, card, by, width, partial(labellers.held_out, card))


def prevalence(
    study: StudyFolder,
    card: Card,
    by: str | None = None,
    width: float = 0.1,
    label_held_out: Callable[[Collection[str]], None] | None = None,
) -> Prevalence:
    """`label_held_out` is given the chains that the folds' models have yet to label."""
    chains = read_corpus(study, by)
    raw = label_table(study.labels, card, "label").reindex(chains.index)
    sample = gather(study, card, chains["group"])
    parts = divide(chains, by)
    everything = np.flatnonzero(~chains["steered"])
    held_out = raw
    if sample.needs_fold_models:
        needed = chains.index[sample.needing_predictions([everything, *(p.rows for p in parts)])]
        held_out = label_table(study.held_out, card, "label")
        if label_held_out and len(lacking := needed.difference(held_out.index)):
            label_held_out(lacking.tolist())
            held_out = label_table(study.held_out, card, "label")
        held_out = held_out.reindex(chains.index)
    undrawn = int((~sample.drawn).sum())
    current = up_to_date(study, card)
    columns = {name: (raw[name].to_numpy(float), held_out[name].to_numpy(float)) for name in raw}

    def shares(rows: np.ndarray) -> dict[str, Share]:
        found = {
            name: _share(*columns[name], sample.audits[name], rows, undrawn, width, behaviour)
            for name, behaviour in card["behaviours"].items()
        }
        for name in found.keys() - current:
            found[name] |= {"reason": "outdated", "more_for_estimate": None, "more_for_width": None}
        return found

    overall = shares(everything)
    differences = unfamiliar_chains(study, card)
    is_unfamiliar = chains.index.isin(differences)
    rows: list[PartShares] = [
        {
            **p.heading,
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
        "corrected_by": sample.labelled_by if is_corrected else None,
        "chains": len(chains),
        "steered": len(chains) - len(everything),
        "labelled": len(raw.dropna()),
        "unfamiliar": len(differences),
        "by": by,
        "width": width,
        "overall": overall,
        "rows": rows,
        "co_occurrence": _co_occurrence(raw.iloc[everything].dropna()),
        "warnings": caveats(study, card, chains, sample, overall, differences),
    }


def _share(
    raw: np.ndarray,
    held_out: np.ndarray,
    audit: Audit,
    rows: np.ndarray,
    undrawn: int,
    width: float,
    behaviour: BehaviourCard,
) -> Share:
    rated = rows[~np.isnan(audit.labels[rows])]
    covered = rows[audit.chances[rows] > 0]
    size = audit.size(rows)
    outlook = Outlook(audit.chances[rows], size, undrawn)
    share: Share = {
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
        "meets_target": behaviour["meets_target"],
    }
    if not is_large_enough(size):
        if (confusion := behaviour["confusion"]) and (scored := sum(confusion.values())):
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
