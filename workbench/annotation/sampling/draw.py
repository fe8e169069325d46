"""Draws a round of chains for rating, and stores the design with it."""

from functools import partial
from typing import cast

import pandas as pd

from workbench.annotation.sampling.uncertain import pick_uncertain
from workbench.errors import Notice, WorkbenchError, listing
from workbench.hashing import derive_seed
from workbench.results.corpus import Drawn
from workbench.rows import FrameRow
from workbench.stats.resampling import effective_size
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.labels import unfamiliar_chains
from workbench.study.corpus.breakdown import chains_by, runs_named
from workbench.study.corpus.matching import Query, matching
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings, reference
from workbench.study.ratings.draws import (
    DECLARED,
    PROBABILITY_DESIGNS,
    REPEAT,
    SEARCH,
    UNCERTAIN,
    drawn_chains,
    estimate_probabilities,
)
from workbench.study.ratings.team import load_team
from workbench.study.results.candidates import candidate_passages, require_candidate
from workbench.study.storage.shards import values_of

_ENOUGH_OF_A_SIDE = 60
_USUAL_HITS = 100
_FOR_A_CANDIDATE = 50


def draw_round(
    study: StudyFolder,
    per_stratum: int | None,
    random: int | None,
    uncertain: int | None,
    model: str | None,
    unfamiliar: bool = False,
    by: str | None = None,
    candidate: int | None = None,
) -> Drawn:
    """With `by`, each value of that column is drawn from by itself."""
    if candidate is not None and random is None:
        random = _FOR_A_CANDIDATE
    if by and uncertain:
        raise WorkbenchError(
            "--by divides --random and --per-stratum. Pick --uncertain chains in a round of their "
            "own."
        )
    if by and (per_stratum, random) == (None, None):
        random = _ENOUGH_OF_A_SIDE
    if (per_stratum, random, uncertain) == (None, None, None):
        per_stratum = study.settings.sample.per_stratum
    sizes = {"stratified": per_stratum, "random": random}
    if any(size is not None and size < 1 for size in (per_stratum, random, uncertain)):
        raise WorkbenchError("Expected --per-stratum, --random and --uncertain to be 1 or more.")
    study.require_chains()
    with study.writing():
        history = study.frames.frame()
        number = next_round(study)
        frame = read_frame(study, model, by, history)
        if unfamiliar:
            frame = _unfamiliar_part(study, frame)
        draws = {}
        for design, size in sizes.items():
            if size is not None:
                strata = frame["stratum"] if design == "stratified" else frame["side"]
                seed = derive_seed(study.settings.seed, "sample", number, design)
                draws[design] = draw = draw_within_strata(frame.assign(stratum=strata), size, seed)
                frame["taken"] |= draw["drawn"]
                frame["prior"] = draw["inclusion_probability"]
        # Only the picks are stored, with no probability: they stand for nothing but themselves.
        if uncertain is not None:
            picks = pick_uncertain(study, _free(study, frame, history), uncertain)
            draws[UNCERTAIN] = _picked(picks)
            frame["taken"] |= frame["chain_id"].isin(picks)
        if candidate is not None:
            likely = _matches(study, candidate, _free(study, frame, history), number)[:random]
            draws[SEARCH] = _picked(dict.fromkeys(likely, f"candidate {candidate}"))
        counts = {design: int(draw["drawn"].sum()) for design, draw in draws.items()}
        if not any(counts.values()):
            raise WorkbenchError(
                f"All {len(frame):,} chains have been drawn already. "
                "Generate or import more, or rate those with `workbench push`."
            )
        asked = {"per_stratum": per_stratum, "random": random, UNCERTAIN: uncertain}
        asked |= {} if candidate is None else {"candidate": candidate}
        entry = study.history.new_entry(
            "sample", asked | {"model": model, "unfamiliar": unfamiliar, "by": by}
        )
        rows = (
            row | {"round": number, "design": design}
            for design, draw in draws.items()
            for row in draw.to_dict("records")
        )
        study.frames.append(rows, entry | {"added": sum(counts.values())})
    return summary(study, number, frame, counts, {"random": random, UNCERTAIN: uncertain})


def search_round(study: StudyFolder, query: Query, most: int | None) -> Drawn:
    """Of the hits that nobody has been given yet. They stand for nothing but themselves."""
    if most is not None and most < 1:
        raise WorkbenchError("Expected --random to be 1 or more.")
    with study.writing():
        hits = [c for batch in matching(study, query, []) for c in batch["chain_id"].to_pylist()]
        ratings = current_ratings(study)[0]
        known = {*drawn_chains(study)["chain_id"], *reference(ratings)["chain_id"]}
        if not (free := set(hits) - known):
            raise WorkbenchError(
                f"The search finds {len(hits):,} chains, and none that is not yet drawn or rated. "
                "Try other words with `workbench search`."
            )
        number = next_round(study)
        seed = derive_seed(study.settings.seed, "sample", number, SEARCH)
        picks = sorted(free, key=partial(derive_seed, seed))[: most or _USUAL_HITS]
        asked = {
            SEARCH: list(query.words),
            "regex": query.regex,
            "model": query.model,
            "random": most,
        }
        place = {"round": number, "design": SEARCH, "stratum": " ".join(query.words), "drawn": True}
        rows = (cast(FrameRow, {"chain_id": chain_id, **place}) for chain_id in picks)
        study.frames.append(rows, study.history.new_entry("sample", asked))
    frame = pd.DataFrame({"chain_id": hits, "stratum": SEARCH})
    result = summary(study, number, frame, {SEARCH: len(picks)}, {})
    left = len(free) - len(picks)
    result["warnings"] = (
        [Notice("hits_left", "{count:,} more [hit is|hits are] left: see --random.", count=left)]
        if left
        else []
    )
    return result


def repeat_round(study: StudyFolder, earlier: int) -> Drawn:
    """A new round of an earlier one's chains, to be rated again. The sample stays as it is."""
    with study.writing():
        sample = drawn_chains(study)
        chains = sample[sample["round"] == earlier]
        if chains.empty:
            raise WorkbenchError(
                f"There is no round {earlier}. The study's rounds: "
                f"{listing(sample['round'].unique())}."
            )
        number = next_round(study)
        certain = {"round": number, "design": REPEAT, "drawn": True, "draw_probability": 1.0}
        entry = study.history.new_entry("sample", {"repeat": earlier})
        study.frames.append((row | certain for row in chains.to_dict("records")), entry)
    return summary(study, number, chains, {REPEAT: len(chains)}, {})


def next_round(study: StudyFolder) -> int:
    """An undone round's number, and so its seed, is used again unless it was pushed."""
    drawn = values_of(study.frames.shards(), "round")
    return max([0, *drawn, *(plan.round for plan in load_team(study).plans)]) + 1


def draw_within_strata(frame: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Take `size` chains from each stratum, among those that no earlier draw has `taken`."""
    random_keys = [derive_seed(seed, chain_id) for chain_id in frame["chain_id"]]
    free = frame.assign(random_key=random_keys)[~frame["taken"]].sort_values("random_key")
    drawn = frame.index.isin(free.groupby("stratum").head(size).index)
    return with_probabilities(frame, pd.Series(drawn, frame.index)).assign(seed=seed)


def with_probabilities(frame: pd.DataFrame, drawn: pd.Series) -> pd.DataFrame:
    """`prior` is each chain's inclusion probability before this draw.

    Chains of one stratum and prior were equally likely to be taken, so given how many were, each
    one's chance is that share plus this draw's rate among the rest.
    """
    size, remaining = (
        each.groupby(frame["stratum"]).transform("sum") for each in (drawn, ~frame["taken"])
    )
    rate = (size / remaining).fillna(1)
    already = frame.groupby(["stratum", "prior"])["taken"].transform("mean")
    return frame[["chain_id", "stratum"]].assign(
        drawn=drawn, draw_probability=rate, inclusion_probability=already + (1 - already) * rate
    )


def _free(study: StudyFolder, frame: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    known = {*history.loc[history["drawn"], "chain_id"], *current_ratings(study)[0]["chain_id"]}
    return frame.loc[~frame["taken"] & ~frame["chain_id"].isin(known), "chain_id"]


def _matches(study: StudyFolder, candidate: int, free: pd.Series, round_: int) -> list[str]:
    """The `free` chains that have one of the candidate's passages, in random order."""
    require_candidate(study, candidate)
    passages = candidate_passages(study)
    own = set(passages.loc[passages["candidate"] == candidate, "chain_id"]) & set(free)
    seed = derive_seed(study.settings.seed, "sample", round_, SEARCH)
    return sorted(own, key=partial(derive_seed, seed))


def _picked(picks: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({"chain_id": picks.keys(), "stratum": picks.values(), "drawn": True})


def read_frame(
    study: StudyFolder, model: str | None, by: str | None, history: pd.DataFrame
) -> pd.DataFrame:
    runs = None if model is None else runs_named(study, model)
    cell = ["run", "dataset", "transition"]
    rows = [
        (chain["chain_id"], *map(chain.get, cell), side if by else "all")
        # Runs are never pooled, so a model stands for each of its runs.
        for chain, side in chains_by(
            study, ["chain_id", "run", "dataset"], "run" if by == "model" else by
        )
        if runs is None or chain["run"] in runs
    ]
    frame = pd.DataFrame(rows, columns=["chain_id", *cell, "side"])
    frame["stratum"] = frame["run"].str.cat(frame[[*cell[1:], *["side"] * bool(by)]], " | ")
    # Uncertain picks stay open to a draw: leaving the hardest chains out of it would bias it.
    history = history[history["design"].isin(PROBABILITY_DESIGNS)]
    earlier = history.groupby("chain_id")["inclusion_probability"].last()
    return frame.assign(
        taken=frame["chain_id"].isin(history.loc[history["drawn"], "chain_id"]),
        prior=earlier.reindex(frame["chain_id"], fill_value=0.0).to_numpy(),
    )


def _unfamiliar_part(study: StudyFolder, frame: pd.DataFrame) -> pd.DataFrame:
    card = require_card(study)
    kept = frame[frame["chain_id"].isin(unfamiliar_chains(study, card))]
    if kept.empty:
        raise WorkbenchError(
            f"Classifier {card['version']} has marked none of these chains as unfamiliar. "
            "Run `workbench label`, or drop --unfamiliar."
        )
    return kept.reset_index(drop=True)


def summary(
    study: StudyFolder,
    number: int,
    frame: pd.DataFrame,
    counts: dict[str, int],
    asked: dict[str, int | None],
) -> Drawn:
    drawn = drawn_chains(study)
    sample = drawn.drop_duplicates("chain_id")
    chances = estimate_probabilities(study).to_numpy()
    effective = effective_size(chances) if len(chances) else 0.0
    text = "Only {count:,} [chain was|chains were] left for --{design} {size:,}."
    warnings = [
        Notice("short_draw", text, count=counts[design], design=design, size=size)
        for design, size in asked.items()
        if size and counts[design] < size
    ]
    if not drawn["design"].isin(["random", DECLARED]).any() and len(sample) < len(frame):
        text = (
            "For shares over the corpus, this sample of {drawn:,} is worth a random one of about "
            "{effective:.0f}. Add a random sample: `workbench sample --random 100`."
        )
        warnings.append(
            Notice("small_effective_size", text, drawn=len(sample), effective=effective)
        )
    return {
        "round": number,
        "drawn": sum(counts.values()),
        "stratified": counts.get("stratified", 0),
        "random": counts.get("random", 0),
        "uncertain": counts.get(UNCERTAIN, 0),
        "searched": counts.get(SEARCH, 0),
        "repeated": counts.get(REPEAT, 0),
        "declared": counts.get(DECLARED, 0),
        "frame": len(frame),
        "strata": int(frame["stratum"].nunique()),
        "drawn_in_all_rounds": len(sample),
        "effective_size": effective,
        "warnings": warnings,
    }
