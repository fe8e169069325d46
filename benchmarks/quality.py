"""Scores a saved classifier on rated chains that it has not met, whole and each half alone.

    python -m benchmarks.quality CLASSIFIER CHAINS.jsonl RATINGS.csv

Chains of the groups that it trained on are left out. With `--evidence SPANS.csv` it measures
dilution instead: whether a marked passage that scores yes still does amid 2,000 unmarked words.
"""

import argparse
import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from workbench import load_classifier
from workbench.classifiers.blend import Blend
from workbench.classifiers.labelling.scorer import Scorer
from workbench.io.chains.records import read_chains
from workbench.stats.scores import macro_f1
from workbench.study.cards import parts_of, read_card
from workbench.study.examples import examples_in
from workbench.study.storage.parquet import chunked

WORDS_AROUND = 2000
PASSAGES_A_BEHAVIOUR = 25


def score(folder: Path, chains: dict[str, dict], votes: pd.DataFrame, dtype: str) -> None:
    [part] = parts_of(folder, read_card(folder))
    met = set(examples_in(folder)["group"])
    votes = votes.loc[[chains[name]["group"] not in met for name in votes.index], part.behaviours]
    scorer = Scorer(part, dtype, None)
    blends = {
        "blend": scorer.blend,
        "encoder alone": Blend.evenly(scorer.blend.by_passage, 0),
        "lexical alone": Blend.evenly(scorer.blend.by_passage, 1),
    }
    found: dict[str, list[np.ndarray]] = {name: [] for name in blends}
    for batch in chunked((chains[name] for name in votes.index), 256):
        tokenised = scorer.tokenise(batch)
        network, prepared = scorer.network_logits(tokenised), tokenised.prepared
        for name, blend in blends.items():
            passages = blend.of_passages(network, prepared.lexical)
            found[name].append(blend.pooled(prepared.passages, passages) >= 0)
    table = pd.DataFrame(
        {name: macro_f1(votes.to_numpy(float), np.vstack(each)) for name, each in found.items()},
        part.behaviours,
    )
    table.loc["mean"] = table.mean()
    print(f"Macro-F1 on {len(votes):,} chains\n{table.round(3)}")


def dilution(
    folder: Path, chains: dict[str, dict], votes: pd.DataFrame, spans: pd.DataFrame
) -> None:
    classifier, draw = load_classifier(folder), random.Random(0)
    behaviours = read_card(folder)["behaviours"]
    for name, marked in spans.groupby("behaviour"):
        if behaviours.get(name, {}).get("scope") != "passage":
            continue
        noes = [chains[each]["chain"] for each in votes.index[~votes[name]]]
        some = marked["chain_id"].drop_duplicates().head(PASSAGES_A_BEHAVIOUR)
        named = classifier.predict([chains[each] for each in some])[f"{name}_evidence"]
        diluted, empty = [], []
        for chain_id, span in zip(some, named, strict=True):
            own = marked[marked["chain_id"] == chain_id]
            if span and ((own["start"] < span[1]) & (span[0] < own["end"])).any():
                chain, (before, after) = chains[chain_id], [_filler(noes, draw) for _ in range(2)]
                passage = chain["chain"][slice(*span)]
                diluted.append(chain | {"chain": f"{before}\n\n{passage}\n\n{after}"})
                empty.append(chain | {"chain": f"{before}\n\n{after}"})
        kept, made = (classifier.predict(each)[name].sum() for each in (diluted, empty))
        print(f"{name}: {kept} of {len(diluted)} stay yes; without the passage, {made} are yes")


def _filler(texts: list[str], draw: random.Random) -> str:
    found = ""
    while len(found.split()) < WORDS_AROUND / 2:
        found += draw.choice(texts) + "\n\n"
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifier", type=Path, help="a version's folder")
    parser.add_argument("chains", type=Path)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--evidence", type=Path)
    parser.add_argument("--dtype", default="float32")
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    by_id = {c["source_id"]: c | {"id": c["source_id"]} for _, c in read_chains(given.chains)}
    answers = pd.read_csv(given.ratings, index_col="chain_id").drop(columns="annotator") == "yes"
    majority = answers.groupby(level=0).mean() > 0.5
    if given.evidence:
        dilution(given.classifier, by_id, majority, pd.read_csv(given.evidence))
    else:
        score(given.classifier, by_id, majority, given.dtype)
