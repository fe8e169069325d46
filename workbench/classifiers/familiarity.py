"""Tells which chains are unlike those that a classifier learnt from."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.classifiers.arrays import load_arrays, save_arrays
from workbench.classifiers.lexical.parsing import words_of
from workbench.io.chains.records import UNSPECIFIED
from workbench.rows import Chain
from workbench.study.classifiers.labels import LONGER, OTHER_MODEL, OTHER_WORDS

_ENOUGH_OF_A_MODEL = 10
_ENOUGH_SHARE = 0.05
_MUCH_LONGER = 2
_NEVER_LONG = 400
_ALWAYS_FAMILIAR = 0.3
_NEVER_FAMILIAR = 0.75
_MUCH_MORE_UNSEEN = 1.5
# Counted as known in every chain, so that one new word does not make a short chain unfamiliar.
_FREE_LETTERS = 30


@dataclass(frozen=True)
class RatedProfile:
    models: frozenset[str]
    words: frozenset[str]
    most_characters: float
    most_unseen: float

    @classmethod
    def of(cls, chains: Sequence[Chain], groups: Sequence[str]) -> "RatedProfile":
        enough = min(_ENOUGH_OF_A_MODEL, _ENOUGH_SHARE * len(chains))
        models = Counter(chain["model"] for chain in chains)
        users = defaultdict(set)
        for chain, group in zip(chains, groups, strict=True):
            for word in words_of(chain["chain"]):
                users[word].add(group)
        # A word that one group alone uses would have been new to the others.
        widespread = {word for word, used_by in users.items() if len(used_by) > 1}
        usual = np.quantile([_unseen_share(chain, widespread) for chain in chains], 0.98)
        lengths = [len(chain["chain"]) for chain in chains]
        return cls(
            models=frozenset(model for model, count in models.items() if count >= enough),
            words=frozenset(users),
            most_characters=max(_MUCH_LONGER * np.quantile(lengths, 0.98), _NEVER_LONG),
            most_unseen=np.clip(_MUCH_MORE_UNSEEN * usual, _ALWAYS_FAMILIAR, _NEVER_FAMILIAR),
        )

    def differences(self, chain: Chain) -> list[str]:
        """How the chain is unfamiliar. One that names no model is judged by its text alone."""
        found = {
            LONGER: len(chain["chain"]) > self.most_characters,
            OTHER_MODEL: chain["model"] not in self.models and chain["model"] != UNSPECIFIED,
            OTHER_WORDS: _unseen_share(chain, self.words) > self.most_unseen,
        }
        return [difference for difference, holds in found.items() if holds]

    def save(self, path: Path) -> None:
        limits = np.array([self.most_characters, self.most_unseen])
        names = {"models": sorted(self.models), "words": sorted(self.words)}
        save_arrays(path, {"limits": limits}, names)

    @classmethod
    def load(cls, path: Path) -> "RatedProfile":
        arrays, names = load_arrays(path)
        return cls(frozenset(names["models"]), frozenset(names["words"]), *arrays["limits"])


def _unseen_share(chain: Chain, known: Collection[str]) -> float:
    """The share of its letters in unknown words. Those that it takes from its item do not count."""
    item = [chain["context"], chain["question"], *(chain["options"] or ())]
    given = {word for text in item for word in words_of(text)}
    own = [word for word in words_of(chain["chain"]) if word not in given]
    return sum(len(word) for word in own if word not in known) / (
        sum(map(len, own)) + _FREE_LETTERS
    )
