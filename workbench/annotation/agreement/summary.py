"""How well the annotators agree, behaviour by behaviour."""

from functools import partial

import numpy as np
import pandas as pd

from workbench.annotation.agreement.diagnostics import (
    against_the_rest,
    answer_table,
    most_disputed,
    of_named_raters,
    trend,
)
from workbench.annotation.agreement.judges import against_people
from workbench.annotation.record import require_kind
from workbench.errors import Notice, listing
from workbench.results.agreement import Agreement, BehaviourAgreement
from workbench.stats import reliability
from workbench.stats.kappa import FEWEST_SHARED, Pairs, band, mean_of_defined
from workbench.stats.resampling import SIGNED, percentile_interval, resample
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    KINDS,
    VOTE,
    case_twins,
    consensus,
    current_ratings,
    is_unnamed,
    provenance,
)
from workbench.study.ratings.judge_versions import one_vote_a_judge

_RESAMPLES = 2000


def agreement(study: StudyFolder, kind: str | None, min_kappa: float) -> Agreement:
    """Within one kind of annotator: by default people, if any two rated the same chain."""
    require_kind(kind)
    ratings, warnings = current_ratings(study)
    votes = one_vote_a_judge(ratings[ratings["role"] == VOTE])
    present = [each for each in KINDS if (votes["kind"] == each).any()]
    overlapping = votes.loc[votes.duplicated(["kind", "chain_id", "behaviour"]), "kind"]
    comparable = [each for each in present if (overlapping == each).any()]
    kind = kind or next(iter(comparable + present), None)
    votes = votes[votes["kind"] == kind]

    tables = {
        name: answer_table(votes[votes["behaviour"] == name]) for name in study.codebook.names
    }
    pairs = {name: Pairs(of_named_raters(table)) for name, table in tables.items()}
    intervals, mean_interval = _intervals(study, tables, pairs)
    behaviours = {
        name: _figures(table, pairs[name], intervals[name], min_kappa)
        for name, table in tables.items()
    }
    mean = mean_of_defined(each["kappa"] for each in behaviours.values())
    raters = sorted(votes["annotator"].unique())
    text = (
        "{names} differ only in case, and count as different raters. If they are one, undo the "
        "later import and repeat it."
    )
    warnings += [
        Notice("case_twins", text, names=" and ".join(twins)) for twins in case_twins(raters)
    ]
    if unnamed := sum(map(is_unnamed, raters)):
        text = (
            "Votes by unnamed raters enter Fleiss' κ and Krippendorff's α, but not Cohen's κ, "
            "which needs to know who gave each."
        )
        warnings.append(Notice("unnamed_raters", text))
    if kind in comparable and len(raters) - unnamed > 1:
        warnings += _overlap_warnings(behaviours, pairs) + _warnings(behaviours, min_kappa)
    elif kind not in comparable:
        text = (
            "There is no κ yet: it needs two annotators of one kind who rated the same chains. Run "
            "`workbench pull` or `workbench import ratings FILE`."
        )
        warnings.append(Notice("no_overlap", text))
    return {
        "kind": kind,
        "kinds": present,
        "labelled_by": provenance([kind] if kind else []),
        "annotators": raters,
        "chains": int(votes["chain_id"].nunique()),
        "kappa_chains": len(
            {c for each in pairs.values() if each.kappa is not None for c in each.chain_ids}
        ),
        "mean_kappa": mean,
        "mean_kappa_interval": mean_interval,
        "band": band(mean),
        "min_kappa": min_kappa,
        "behaviours": behaviours,
        "against_the_rest": against_the_rest(tables),
        "judges": against_people(study, ratings),
        "rounds": trend(study, kind),
        "most_disputed": most_disputed(study, votes),
        "open_ties": int((consensus(ratings)["basis"] == "tie").sum()),
        "warnings": warnings,
    }


def _figures(
    table: pd.DataFrame, pairs: Pairs, interval: list[float] | None, min_kappa: float
) -> BehaviourAgreement:
    answers = table.to_numpy(dtype=float)
    kappa = pairs.kappa
    fleiss, fleiss_n = reliability.fleiss(answers)
    positive, negative = reliability.specific_agreement(answers)
    return {
        "kappa": kappa,
        "kappa_interval": interval,
        "band": band(kappa),
        "below_min_kappa": kappa is not None and round(kappa, 9) < min_kappa,
        "agreement": pairs.agreement,
        "positive_agreement": positive,
        "negative_agreement": negative,
        "fleiss_kappa": fleiss,
        "fleiss_n": fleiss_n,
        "krippendorff_alpha": reliability.krippendorff_alpha(answers),
        "krippendorff_n": len(reliability.vote_counts(answers)),
        "n": len(pairs.chain_ids),
        "undefined_pairs": int(np.isnan(pairs.kappas).sum()),
        "pairs": pairs.listed(),
    }


def _intervals(
    study: StudyFolder, tables: dict[str, pd.DataFrame], pairs: dict[str, Pairs]
) -> tuple[dict[str, list[float] | None], list[float] | None]:
    """Every behaviour sees the same resamples of groups, so that their mean has an interval too."""
    shared = {name: table.dropna(thresh=2) for name, table in tables.items()}
    chain_ids = sorted({chain_id for table in shared.values() for chain_id in table.index})
    if not chain_ids:
        return dict.fromkeys(tables), None
    group_of = study.chains.frame(["chain_id", "group"]).set_index("chain_id")["group"]
    codes, groups = pd.factorize(group_of[chain_ids], sort=True)
    code_of = pd.Series(codes, chain_ids)
    taken = resample(np.ones(len(groups), dtype=int), _RESAMPLES, study.settings.seed)
    kappas = pd.DataFrame({name: each.resampled(code_of, taken) for name, each in pairs.items()})
    interval = partial(percentile_interval, groups=len(groups), limits=SIGNED)
    intervals = {name: interval(kappas[name].to_numpy()) for name in pairs}
    return intervals, interval(kappas.mean(axis=1).to_numpy())


def _overlap_warnings(
    behaviours: dict[str, BehaviourAgreement], pairs: dict[str, Pairs]
) -> list[Notice]:
    left_out: dict[str, int] = {}
    for pair in (
        pair for each in behaviours.values() for pair in each["pairs"] if pair["left_out"]
    ):
        who = " & ".join(pair["annotators"])
        left_out[who] = max(pair["n"], left_out.get(who, 0))
    warnings: list[Notice] = []
    if left_out:
        text = (
            "{count:,} [pair shares|pairs share] too few chains, under {fewest}, and [is|are] left "
            "out of the mean κ: {pairs}."
        )
        warnings.append(
            Notice(
                "pairs_left_out",
                text,
                count=len(left_out),
                fewest=FEWEST_SHARED,
                pairs=listing((f"{who} ({size})" for who, size in left_out.items()), 6),
            )
        )
    if small := [name for name, each in pairs.items() if each.are_all_small]:
        text = (
            "Every pair shares under {fewest} chains for {behaviours}, so Cohen's κ is "
            "rough there. Krippendorff's α uses all the chains together."
        )
        warnings.append(Notice("small_overlap", text, fewest=FEWEST_SHARED, behaviours=small))
    return warnings


def _warnings(behaviours: dict[str, BehaviourAgreement], min_kappa: float) -> list[Notice]:
    warnings: list[Notice] = []
    if undefined := [name for name, each in behaviours.items() if each["kappa"] is None]:
        text = (
            "κ is undefined for {behaviours}, and left out of the mean: no pair's "
            "shared answers vary. Rate more chains."
        )
        warnings.append(Notice("undefined_kappa", text, behaviours=undefined))
    if low := [name for name, each in behaviours.items() if each["below_min_kappa"]]:
        text = (
            "κ is under {least} for {behaviours}. Read the disputed chains together, "
            "sharpen the definition in codebook.toml, and run `workbench sample --repeat ROUND`."
        )
        warnings.append(Notice("low_kappa", text, least=min_kappa, behaviours=low))
    return warnings
