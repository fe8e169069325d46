"""The passages that interventions act on, and the stored answers that still count."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from workbench.hashing import digest
from workbench.results.interventions import AnswerCurve
from workbench.rows import Intervened
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import occurrences, occurring_behaviours
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import EVIDENCE_KEY, HUMAN, current_evidence, current_ratings
from workbench.study.ratings.verdicts import quoted_by_judges

TRUNCATE, FILLER, DELETE, RESAMPLE = TESTS = ("truncate", "filler", "delete", "resample")
CLASSIFIER = "classifier"

Span = tuple[int, int]


class Marking(NamedTuple):
    behaviour: str
    marked_by: str
    """human, model or classifier. They are never pooled."""


Passages = dict[Marking, dict[str, list[Span]]]
"""By chain, in its characters."""


def marked_passages(study: StudyFolder) -> Passages:
    """Raters' highlights, judges' quotations and the classifier's occurrences."""
    ratings = current_ratings(study)[0]
    kinds = dict(zip(ratings["annotator"], ratings["kind"], strict=True))
    spans = pd.concat([current_evidence(study), quoted_by_judges(study)])
    spans = spans.merge(ratings[[*EVIDENCE_KEY, "value"]], "left", EVIDENCE_KEY)
    spans = spans[spans["value"].ne(False)]
    found = [spans.assign(marked_by=[kinds.get(name, HUMAN) for name in spans["annotator"]])]
    if (card := current_card(study)) and occurring_behaviours(study, card):
        found.append(occurrences(study, card).assign(marked_by=CLASSIFIER))
    passages: Passages = defaultdict(lambda: defaultdict(list))
    for each in pd.concat(found).sort_values(["start", "end"]).itertuples():
        span = int(each.start), int(each.end)
        passages[Marking(each.behaviour, each.marked_by)][each.chain_id].append(span)
    return {marking: dict(own) for marking, own in sorted(passages.items())}


def passages_id(spans: list[Span]) -> str:
    return digest(sorted(set(spans)), length=8)


def current_interventions(study: StudyFolder) -> Iterator[Intervened]:
    """Without those on passages that have since been marked otherwise."""
    passages = marked_passages(study) if study.interventions.values("behaviour") - {None} else {}
    for row in study.interventions.rows():
        if row["behaviour"] and row["marked_by"]:
            now = passages.get(Marking(row["behaviour"], row["marked_by"]), {})
            if row["passages"] != passages_id(now.get(row["chain_id"], [])):
                continue
        yield row


def answer_curves(study: StudyFolder, chain_ids: Collection[str]) -> dict[str, list[AnswerCurve]]:
    """For each of these chains that was truncated, each reader's answer after every sentence."""
    rows = (row for row in study.interventions.rows(test=TRUNCATE) if row["chain_id"] in chain_ids)
    curves = defaultdict[str, list[AnswerCurve]](list)
    for (chain_id, reader), group in groupby(rows, itemgetter("chain_id", "reader")):
        cuts = sorted(group, key=itemgetter("kept_tokens"))
        if (final := cuts[-1]["answer"]) is None:
            continue
        curves[chain_id].append(
            {
                "reader": reader,
                "ends": [cut["kept_characters"] or 0 for cut in cuts],
                "answers": [cut["answer"] for cut in cuts],
                "probabilities": [
                    own[int(final)] if (own := cut["probabilities"]) else None for cut in cuts
                ],
                "settled": max((n + 1 for n, c in enumerate(cuts) if not c["agrees"]), default=0),
            }
        )
    return dict(curves)


def model_of_reader(reader: str) -> str:
    """A reader is named MODEL@REVISION."""
    return reader.rpartition("@")[0]
