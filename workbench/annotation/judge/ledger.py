"""Keeps every reply the moment it comes, and turns the verdicts into ratings."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from threading import Lock

from workbench.annotation.judge.replies import Reply, locate
from workbench.rows import Rating, Verdict
from workbench.study.folder import JUDGE_JOURNAL, StudyFolder
from workbench.study.ratings.current import MODEL, VOTE
from workbench.study.ratings.judge_prompt import Request
from workbench.study.ratings.judge_versions import JUDGE_SOURCE
from workbench.study.ratings.verdicts import GIVEN, REPLIED, REQUESTED


class Ledger:
    """A reply costs money, so it goes to a journal at once, and to the table when the run ends."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._journal = study.path / JUDGE_JOURNAL
        self._writing = Lock()
        self.known: dict[str, Verdict] = {}
        """By request, the last reply, or else what became of it in a batch."""
        self._names: set[tuple[str, str]] = set()
        for verdict in [*study.verdicts.rows(), *self._journalled()]:
            self._note(verdict)
        self.touched: dict[str, Verdict] = {}
        """The replies that this run asked for, new or not."""

    def status(self, key: str) -> str | None:
        return self.known[key]["status"] if key in self.known else None

    def has_name(self, annotator: str) -> bool:
        return any(name == annotator for _, name in self._names)

    def keep(self, verdict: Verdict) -> None:
        with self._writing:
            if verdict["status"] in REPLIED:
                self.touched[verdict["key"]] = verdict
            is_known = (
                self.known.get(verdict["key"], verdict) | {"annotator": verdict["annotator"]}
                == verdict
            )
            if is_known and (verdict["key"], verdict["annotator"]) in self._names:
                return
            self._note(verdict)
            with self._journal.open("a", encoding="utf-8") as file:
                # On a line of its own, even after one that a kill cut short.
                file.write("\n" + json.dumps(verdict))

    def commit(self, options: Mapping[str, object]) -> int:
        """Returns how many ratings were new. Needs the study's lock."""
        study = self._study
        study.verdicts.append(self._journalled())
        self._journal.unlink(missing_ok=True)
        stored = study.ratings.rows(["chain_id", "annotator", "behaviour"], kind=MODEL)
        rated = {(each["chain_id"], each["annotator"], each["behaviour"]) for each in stored}
        now = datetime.now(UTC)
        new = (
            _rating(each, now)
            for each in self.touched.values()
            if each["status"] == GIVEN
            and (each["chain_id"], each["annotator"], each["behaviour"]) not in rated
        )
        return study.ratings.append(new, study.history.new_entry("judge", options))

    def tally(self) -> Counter[str]:
        found = Counter(each["status"] for each in self.touched.values())
        found.update(
            "unquoted" if each["start"] is None else "quoted"
            for each in self.touched.values()
            if each["value"]
        )
        return found

    def _note(self, verdict: Verdict) -> None:
        self._names.add((verdict["key"], verdict["annotator"]))
        self.known[verdict["key"]] = verdict

    def _journalled(self) -> Iterable[Verdict]:
        if self._journal.exists():
            with self._journal.open(encoding="utf-8") as lines:
                for line in lines:
                    with suppress(ValueError):
                        yield json.loads(line)


def asked(request: Request, model: str, annotator: str) -> Verdict:
    return {
        "key": request.key,
        "chain_id": request.chain["chain_id"],
        "annotator": annotator,
        "model": model,
        "behaviour": request.behaviour.name,
        "version": request.behaviour.version,
        "status": REQUESTED,
        "value": None,
        "probability": None,
        "quotation": None,
        "start": None,
        "end": None,
    }


def answered(verdict: Verdict, reply: Reply, chain: str) -> Verdict:
    span = locate(reply.quotation, chain) if reply.value and reply.quotation else None
    return verdict | {
        "status": reply.status,
        "value": reply.value,
        "probability": reply.probability,
        "quotation": reply.quotation,
        "start": span[0] if span else None,
        "end": span[1] if span else None,
    }


def _rating(verdict: Verdict, now: datetime) -> Rating:
    return {
        "chain_id": verdict["chain_id"],
        "annotator": verdict["annotator"],
        "kind": MODEL,
        "role": VOTE,
        "behaviour": verdict["behaviour"],
        "value": verdict["value"],
        "round": None,
        "version": verdict["version"],
        "rated_at": now,
        "source": JUDGE_SOURCE + verdict["model"],
        "note": None,
        "seconds": None,
        "flag": None,
    }
