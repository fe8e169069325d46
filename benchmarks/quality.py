"""Scores a study's current classifier, each of its models alone, and two floors.

    python -m benchmarks.quality STUDY [--test RATINGS.csv] [--length]

The ratings in `--test` are of chains that the study holds, and it must not have imported them.
Without it, the figures are out of fold. It fails if the ensemble is under the probe.

`--length` measures instead what 2,000 words of negatives do, by each fold's model.
"""

import argparse
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from workbench.classifiers import layout
from workbench.classifiers.encoder.cache import cached_run
from workbench.classifiers.encoder.network import load_network
from workbench.classifiers.encoder.running import SavedEncoder, batched
from workbench.classifiers.encoder.windows import Window, tokenise
from workbench.classifiers.inputs import plain_text
from workbench.classifiers.labelling.scorer import Scorer
from workbench.classifiers.passages import overlaps, split
from workbench.stats.scores import macro_f1
from workbench.study.chains.answers import question_text
from workbench.study.classifiers import cards
from workbench.study.classifiers.examples import examples_in
from workbench.study.folder import StudyFolder

WORDS_AROUND = 2000
TEXTS_A_FOLD = 20
MOST_FALSE_POSITIVES = 0.15


class Trained:
    def __init__(self, path: Path) -> None:
        self.study = StudyFolder(path)
        self.card = cards.require_card(self.study)
        [self.part] = cards.parts_of(cards.version_folder(self.study, self.card), self.card)
        self.encoder = SavedEncoder(layout.pretrained_encoder(self.part.folder))
        self.chains = {chain["chain_id"]: chain for chain in self.study.chains.rows()}
        examples = examples_in(self.part.folder)
        self.folds = examples.groupby("chain_id")["fold"].first()
        self.learnt, self.labels = (
            examples.pivot(index="chain_id", columns="behaviour", values=column)[
                self.part.behaviours
            ].astype(float)
            for column in ("trained_label", "label")
        )

    def scorer(self, fold: int | None) -> Scorer:
        cache = cards.cache_path(self.study)
        return Scorer(self.part, self.encoder.fastest_dtype, fold, cache, with_folds=False)

    def of(self, ids: pd.Index) -> list[dict]:
        return [self.chains[each] for each in ids]


def probe_features(trained: Trained, chains: list[dict]) -> np.ndarray:
    """The mean and maximum of the chain's tokens, and the last 8 tokens' mean, at five layers.

    A text past the encoder's limit loses its beginning.
    """
    encoder, dtype = trained.encoder, trained.encoder.fastest_dtype
    [[first, last]] = encoder.tokenizer([""])["input_ids"]
    texts = tokenise(encoder.tokenizer, list(map(plain_text, chains)))
    questions = tokenise(encoder.tokenizer, list(map(question_text, chains)))
    windows = []
    for text, question in zip(texts, questions, strict=True):
        kept = text[2 - encoder.tokenizer.model_max_length :]
        start = 1 + max(0, len(question) - len(text) + len(kept))
        windows.append(Window([first, *kept, last], start, 1 + len(kept)))

    def load() -> object:
        depths = [max(1, encoder.config.num_hidden_layers * n // 12) for n in (4, 6, 8, 10, 12)]
        states = encoder.fast([load_network(encoder.folder)], dtype, depths)

        def step(tokens: torch.Tensor, mask: torch.Tensor, spans: torch.Tensor) -> torch.Tensor:
            rows = torch.cat(next(states(tokens, mask)), dim=2).float()
            own = [row[start:end] for row, (start, end, _) in zip(rows, spans, strict=True)]
            return torch.stack([torch.cat([x.mean(0), x.amax(0), x[-8:].mean(0)]) for x in own])

        return batched(step, encoder.config, dtype)

    name = f"probe of {trained.card['encoder_revision']}"
    return cached_run(load, cards.cache_path(trained.study), name, dtype)(windows).numpy()


def predictions(trained: Trained, fold: int | None, held: pd.Index) -> dict[str, np.ndarray]:
    learnt = trained.learnt if fold is None else trained.learnt[trained.folds != fold]
    chains = trained.of(learnt.index) + trained.of(held)
    floors = {
        "TF-IDF": (
            np.array(list(map(plain_text, chains)), dtype=object),
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            3,
        ),
        "probe": (probe_features(trained, chains), StandardScaler(), 0.002),
    }
    found = {}
    for name, (inputs, scaler, strength) in floors.items():
        model = make_pipeline(scaler, LogisticRegression(C=strength, class_weight="balanced"))
        rows, unseen = inputs[: len(learnt)], inputs[len(learnt) :]
        found[name] = np.transpose(
            [model.fit(rows[y.notna()], y.dropna()).predict(unseen) for _, y in learnt.items()]
        )
    scorer = trained.scorer(fold)
    inputs = scorer.inputs(scorer.prepare(trained.of(held)))
    found |= {each.name: each.predict_proba(inputs) >= 0.5 for each in scorer.model.members}
    return found | {"ensemble": scorer.model.predict_proba(inputs) >= 0.5}


def quality(trained: Trained, test: Path | None) -> bool:
    if test:
        answers = pd.read_csv(test, index_col="chain_id")[trained.part.behaviours]
        labels = answers.apply(lambda column: column.map({"yes": 1.0, "no": 0.0}))
        met = {chain["group"] for chain in trained.of(trained.learnt.index)}
        ids = {c["source_id"]: key for key, c in trained.chains.items() if c["group"] not in met}
        labels = labels[labels.index.isin(ids)].groupby(ids).mean().round()
        parts = {None: labels}
    else:
        parts = dict(iter(trained.labels.dropna(how="all").groupby(trained.folds)))
    found = [predictions(trained, fold, own.index) for fold, own in parts.items()]
    truth = pd.concat(parts.values()).to_numpy()
    scores = {name: macro_f1(truth, np.vstack([each[name] for each in found])) for name in found[0]}
    table = pd.DataFrame(scores, trained.part.behaviours)
    table.loc["mean"] = table.mean()
    print(f"Macro-F1 on {len(truth):,} chains\n{table.round(3)}")
    return table.loc["mean", "ensemble"] >= table.loc["mean", "probe"]


def length(trained: Trained) -> bool:
    """Each held-out positive's marked passages go amid text from held-out negatives."""
    draw, rows = random.Random(0), []
    spans = pd.DataFrame(trained.study.evidence.rows()).groupby(["chain_id", "behaviour"])
    marked = {key: own[["start", "end"]].to_numpy().tolist() for key, own in spans}
    for fold, labels in trained.labels.groupby(trained.folds):
        scorer = trained.scorer(fold)

        def positive(name: str, chains: list[dict], scorer: Scorer = scorer) -> list[bool]:
            scores = scorer.score(chains, scorer.prepare(chains)) if chains else []
            return [each.probabilities[name] >= 0.5 for each in scores]

        for name in np.array(trained.part.behaviours)[scorer.model.by_passage]:
            negatives = trained.of(labels.index[labels[name] == 0])
            empty = [_amid(negatives, [], draw) for _ in range(TEXTS_A_FOLD)]
            rows += [(name, "negatives alone", each) for each in positive(name, empty)]
            own = trained.of([c for c in labels.index[labels[name] == 1] if (c, name) in marked])
            limit = trained.card["passage_characters"]
            diluted = []
            for chain in own:
                text, wanted = chain["chain"], marked[chain["chain_id"], name]
                kept = [text[a:b] for a, b in split(text, limit) if overlaps((a, b), wanted)]
                diluted.append(_amid(negatives, kept, draw))
            for before, after in zip(positive(name, own), positive(name, diluted), strict=True):
                rows.append((name, "marked passages amid them", after))
                rows += [(name, "of those found in their own chain", after)] * before
    table = pd.DataFrame(rows, columns=["behaviour", "text", "positive"])
    shares = table.pivot_table("positive", "behaviour", "text", margins=True, sort=False)
    print(f"Share labelled positive\n{shares.drop(columns='All').round(2).to_string()}")
    return shares["negatives alone"].max() <= MOST_FALSE_POSITIVES


def _amid(negatives: list[dict], passages: list[str], draw: random.Random) -> dict:
    texts = []
    while sum(len(each.split()) for each in texts) < WORDS_AROUND:
        texts.append((last := draw.choice(negatives))["chain"])
    middle = len(texts) // 2
    return last | {"chain": "\n\n".join(texts[:middle] + passages + texts[middle:])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--test", type=Path)
    parser.add_argument("--length", action="store_true")
    given = parser.parse_args()
    classifier = Trained(given.study)
    sys.exit(not (length(classifier) if given.length else quality(classifier, given.test)))
