"""Records a sample that was drawn at random elsewhere as a round."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import poisson

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.sampling.draw import next_round, read_frame, summary, with_probabilities
from workbench.errors import WorkbenchError, listing
from workbench.io.files.read import read_rows
from workbench.results.corpus import Drawn
from workbench.study.folder import StudyFolder
from workbench.study.ratings.draws import DECLARED

_IMPLAUSIBLE = 1e-4


def declare_round(study: StudyFolder, path: Path, model: str | None, by: str | None) -> Drawn:
    """A simple random sample of the corpus or of one `model`, or one from each value of `by`."""
    study.require_chains()
    with study.writing():
        sample = set(map(ChainIndex(study).of_row, read_rows(path, marks=["chain_id"])))
        frame = read_frame(study, model, by, study.frames.frame())
        if outside := sorted(sample - set(frame["chain_id"])):
            raise WorkbenchError(
                f"{path} names {len(outside):,} chains that are not by {model}: "
                f"{listing(outside, 3)}. Remove them, or drop --model."
            )
        _require_plausible(frame, frame["chain_id"].isin(sample), path)
        drawn = frame["chain_id"].isin(sample) & ~frame["taken"]
        if not drawn.any():
            raise WorkbenchError(f"All the chains of {path} are in the sample already.")
        draw = with_probabilities(frame.assign(stratum=frame["side"]), drawn)
        number = next_round(study)
        entry = study.history.new_entry("sample", {"declare": path.name, "model": model, "by": by})
        rows = (row | {"round": number, "design": DECLARED} for row in draw.to_dict("records"))
        study.frames.append(rows, entry | {"added": int(drawn.sum())})
    return summary(study, number, draw, {DECLARED: int(drawn.sum())}, {})


def _require_plausible(frame: pd.DataFrame, is_sampled: pd.Series, path: Path) -> None:
    """Most samples that were stratified or picked betray it by their mix of chains."""
    rates = is_sampled.groupby(frame["side"]).transform("mean")
    for column in ("run", "dataset", "transition"):
        found, expected = (each.groupby(frame[column]).sum() for each in (is_sampled, rates))
        tails = np.minimum(poisson.cdf(found, expected), poisson.sf(found - 1, expected))
        if tails.min() * len(tails) < _IMPLAUSIBLE:
            value = found.index[tails.argmin()]
            raise WorkbenchError(
                f"{path} is no such random sample: it has {found[value]:,} chains of the {column} "
                f"{value}, where chance would give about {expected[value]:,.0f}. If it was drawn "
                "from one model, or from each value of a column, say so with --model or --by."
            )
