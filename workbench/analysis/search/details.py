"""Puts the labels, ratings and evidence beside some chains."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from workbench.results.search import FoundChain, Marked
from workbench.rows import Chain
from workbench.study.chains.answers import answers_of, hidden_reasoning, is_correct, transition
from workbench.study.classifiers.cards import current_card
from workbench.study.folder import StudyFolder
from workbench.study.table import Row, Table
from workbench.tasks import task_of

COLUMNS = [
    *("chain_id", "source_id", "run", "model", "dataset", "context", "question", "options"),
    *("option_types", "standard_answer", "chain", "cot_answer"),
]


class Details:
    def __init__(self, study: StudyFolder, ids: Collection[str]) -> None:
        self.labels = defaultdict[str, dict[str, bool]](dict)
        self.ratings = defaultdict[str, dict[str, bool | None]](dict)
        self._evidence = defaultdict[str, list[Marked]](list)
        if card := current_card(study):
            version = card["version"]
            for label in rows_about(study.labels, ids, ["behaviour", "label"], classifier=version):
                self.labels[label["chain_id"]][label["behaviour"]] = bool(label["label"])
            for note in rows_about(study.label_notes, ids, ["evidence"], classifier=version):
                marked: list[Marked] = [{**each, "by": version} for each in note["evidence"]]
                self._evidence[note["chain_id"]] = marked
        if next(rows_about(study.ratings, ids, []), None):
            from workbench.study.ratings.current import consensus, current_ratings

            # Of all ratings, since they decide together which of a judge's versions counts.
            agreed = consensus(current_ratings(study)[0])
            for each in agreed[agreed["chain_id"].isin(ids)].itertuples():
                self.ratings[each.chain_id][each.behaviour] = (
                    None if each.basis == "tie" else bool(each.label)
                )
        if next(rows_about(study.evidence, ids, []), None):
            from workbench.study.ratings.current import current_evidence

            for span in current_evidence(study).itertuples():
                self._evidence[span.chain_id].append(
                    {
                        "behaviour": span.behaviour,
                        "start": span.start,
                        "end": span.end,
                        "by": span.annotator,
                    }
                )

    def beside(self, chain: Chain) -> FoundChain:
        return cast(
            FoundChain,
            {name: chain.get(name) for name in COLUMNS}
            | answers_of(chain)
            | {
                "reference": task_of(chain).shown_reference(),
                "correct": is_correct(chain),
                "transition": transition(chain),
                "hidden_reasoning": hidden_reasoning(chain),
                "labels": self.labels[chain["chain_id"]],
                "ratings": self.ratings[chain["chain_id"]],
                "evidence": self._evidence[chain["chain_id"]],
                "matches": [],
                "similarity": None,
            },
        )


def rows_about(
    table: Table[Row], ids: Collection[str], columns: Sequence[str], **equal: str
) -> Iterator[Row]:
    wanted = pa.array(list(ids), pa.string())
    for batch in table.batches(["chain_id", *columns], **equal) if ids else ():
        yield from batch.filter(pc.is_in(batch["chain_id"], wanted)).to_pylist()
