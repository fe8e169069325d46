"""What a reader needs to judge a candidate: its phrases, passages and nearest behaviour."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from workbench.analysis.discovery.sentences import BLANK
from workbench.results.discovery import Overlap
from workbench.study.classifiers.cards import current_card, up_to_date
from workbench.study.classifiers.labels import label_table
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import reference_labels

PASSAGES = 5
_PHRASES = 4
_FEWEST_LABELLED = 20
_CLAUSE = re.compile(rf"[^{BLANK}.:;!?\"“”()*]+")
_FUNCTION_WORDS = {word for word in ENGLISH_STOP_WORDS if len(word) < 6} | {*"dmst", "ll", "ve"}
_TOKEN = re.compile(r"\w+(?:['’]\w+)?")


def phrase_shares(texts: Iterable[str]) -> dict[str, float]:
    """For each run of up to four words, the share of the texts that hold it."""
    found = [
        {
            " ".join(words[start : start + size])
            for words in map(_TOKEN.findall, _CLAUSE.findall(text.lower()))
            for start in range(len(words))
            for size in range(1, 5)
        }
        for text in texts
    ]
    counts = Counter(phrase for own in found for phrase in own)
    return {phrase: count / len(found) for phrase, count in counts.items()}


def typical_phrases(texts: Iterable[str], usual: dict[str, float]) -> list[str]:
    """Those that are common here and rare elsewhere, with no word twice."""
    merits = {
        phrase: share * np.log(share / (usual.get(phrase, 0) + 0.002)) * len(phrase.split()) ** 0.5
        for phrase, share in phrase_shares(texts).items()
        if phrase.count(" ") > 1 or not _FUNCTION_WORDS.issuperset(re.findall(r"\w+", phrase))
    }
    chosen: list[str] = []
    for phrase in sorted(merits, key=lambda each: (-merits[each], each))[:200]:
        if set(" ".join(chosen).split()).isdisjoint(phrase.split()):
            chosen.append(phrase)
    return chosen[:_PHRASES]


def typical_passages(members: pd.DataFrame) -> pd.DataFrame:
    """From the centre half way out, each from another group and if possible in other words."""
    ranked = members.sort_values("cosine", ascending=False, kind="stable")
    varied = ranked.drop_duplicates("text")
    pool = pd.concat([varied, ranked]).drop_duplicates("group")
    reach = max(varied["group"].nunique() // 2, PASSAGES)
    return pool.iloc[np.linspace(0, reach - 1, PASSAGES).astype(int)]


def labelled_overlaps(
    study: StudyFolder, chain_ids: pd.Index, marked: np.ndarray
) -> list[Overlap | None] | None:
    """For each row of `marked`. None if no behaviour has enough ratings or labels."""
    rated = reference_labels(study).pivot(index="chain_id", columns="behaviour", values="label")
    sources = {"ratings": rated}
    if card := current_card(study):
        unrated = [name for name in up_to_date(study, card) if name not in rated]
        sources["labels"] = label_table(study.labels, card, "label")[unrated]
    known = pd.concat(sources, axis=1).reindex(chain_ids).astype(float)
    known = known.loc[:, (known.count() >= _FEWEST_LABELLED) & (known.nunique() > 1)]
    if known.empty:
        return None
    found: list[Overlap | None] = []
    for own in marked:
        with np.errstate(invalid="ignore", divide="ignore"):
            correlations = known.corrwith(pd.Series(own, chain_ids, float)).fillna(0)
        (basis, name), value = correlations.idxmax(), float(correlations.max())
        found.append({"behaviour": name, "basis": basis, "value": value} if value > 0 else None)
    return found
