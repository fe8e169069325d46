"""How well the annotators agree, behaviour by behaviour."""

import pandas as pd

from workbench.annotation.record import require_kind
from workbench.errors import listing
from workbench.files.write import Record
from workbench.stats.kappa import band, mean_of_defined, pairwise_kappa
from workbench.study.folder import StudyFolder
from workbench.study.ratings import KINDS, current_ratings, provenance


def agreement(study: StudyFolder, kind: str | None = None) -> Record:
    """κ within one kind of annotator: by default people, if any two rated the same chain."""
    require_kind(kind)
    ratings, warnings = current_ratings(study)
    present = [each for each in KINDS if (ratings["kind"] == each).any()]
    overlapping = ratings.loc[ratings.duplicated(["kind", "chain_id", "behaviour"]), "kind"]
    comparable = [each for each in present if (overlapping == each).any()]
    kind = kind or next(iter(comparable + present), None)
    ratings = ratings[ratings["kind"] == kind]
    behaviours = {
        name: _behaviour(ratings[ratings["behaviour"] == name]) for name in study.codebook.names
    }
    undefined = [name for name, each in behaviours.items() if each["kappa"] is None]
    if kind not in comparable:
        warnings.append(
            "There is no κ yet: it needs two annotators of one kind who rated the same chains. "
            "Run `workbench pull` or `workbench import ratings FILE`."
        )
    elif undefined:
        warnings.append(
            f"κ is undefined for {listing(undefined)}, and left out of the mean: no pair's "
            "shared answers vary. Rate more chains."
        )
    mean = mean_of_defined(each["kappa"] for each in behaviours.values())
    return {
        "kind": kind,
        "kinds": present,
        "labelled_by": provenance([kind] if kind else []),
        "annotators": sorted(ratings["annotator"].unique()),
        "chains": int(ratings["chain_id"].nunique()),
        "mean_kappa": mean,
        "band": band(mean),
        "behaviours": behaviours,
        "warnings": warnings,
    }


def _behaviour(ratings: pd.DataFrame) -> Record:
    answers = ratings.pivot(index="chain_id", columns="annotator", values="value")
    pairs = pairwise_kappa(answers)
    kappa = mean_of_defined(pair["kappa"] for pair in pairs)
    return {
        "kappa": kappa,
        "band": band(kappa),
        "agreement": mean_of_defined(pair["agreement"] for pair in pairs),
        "n": int((answers.notna().sum(axis=1) > 1).sum()),
        "undefined_pairs": sum(pair["kappa"] is None for pair in pairs),
        "pairs": pairs,
    }
