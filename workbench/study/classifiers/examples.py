"""A classifier's training labels, and its out-of-fold predictions for them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError, first_line
from workbench.results.card import Card
from workbench.stats.folds import Folds
from workbench.study.classifiers.cards import Part, up_to_date, version_folder
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import REVIEW, RULING, current_ratings, reference_labels

EXAMPLES_FILE = "examples.parquet"
EXAMPLES = pa.schema(
    {
        "chain_id": pa.string(),
        "group": pa.string(),
        "fold": pa.int32(),
        "behaviour": pa.string(),
        "label": pa.int8(),
        "trained_label": pa.int8(),
        "out_of_fold_probability": pa.float64(),
    }
)


def read_examples(study: StudyFolder, card: Card) -> pd.DataFrame:
    return examples_in(version_folder(study, card))


def examples_in(folder: Path) -> pd.DataFrame:
    path = folder / EXAMPLES_FILE
    try:
        return pd.read_parquet(path)
    except (pa.ArrowException, OSError) as error:
        raise WorkbenchError(
            f"{path} is missing or damaged ({first_line(error)}). Restore it from a copy."
        ) from None


def folds_of(part: Part) -> Folds | None:
    if not part.keeps_fold_models:
        return None
    examples = examples_in(part.folder)
    own = examples[examples["behaviour"].isin(part.card["behaviours"])]
    rated = own.set_index("group")["fold"].astype(int).to_dict()
    return Folds(part.card["folds"], part.card["seed"], rated)


def beside_todays_labels(study: StudyFolder, card: Card) -> pd.DataFrame:
    """Out-of-fold predictions joined to the current labels, where definitions are unchanged."""
    if not card["folds"]:
        raise WorkbenchError(
            f"Classifier {card['version']} was trained with --folds 0, so it has no out-of-fold "
            "predictions. Run `workbench train` with folds."
        )
    behaviours = card["behaviours"]
    examples = read_examples(study, card).rename(columns={"out_of_fold_probability": "probability"})
    examples = examples[examples["behaviour"].isin(up_to_date(study, card))]
    examples = examples.dropna(subset="probability")
    thresholds = [behaviours[name]["threshold"] for name in examples["behaviour"]]
    examples = examples.assign(predicted=examples["probability"] >= thresholds)
    labels = reference_labels(study, card["judges"] or ())
    columns = ["chain_id", "behaviour", "group", "probability", "predicted"]
    return examples[columns].merge(labels, on=["chain_id", "behaviour"])


def contradicted(study: StudyFolder, card: Card) -> pd.DataFrame:
    """The labels that the classifier disputes and nobody has ruled on, most confident first."""
    rows = beside_todays_labels(study, card)
    ratings = current_ratings(study)[0]
    key = ["chain_id", "behaviour"]
    reviewed = pd.MultiIndex.from_frame(ratings.loc[ratings["role"] == REVIEW, key])
    settled = pd.MultiIndex.from_frame(rows[key]).isin(reviewed) | (rows["basis"] == RULING)
    rows = rows[(rows["label"] != rows["predicted"]) & ~settled]
    return rows.sort_values("probability", key=lambda p: -(p - 0.5).abs(), kind="stable")
