"""The `judge` command: which chains, which verdicts are lacking, and who is asked."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from workbench.annotation.judge.batch import read_replies, write_requests
from workbench.annotation.judge.changes import revisions
from workbench.annotation.judge.hosted import Receiver, ask_server
from workbench.annotation.judge.ledger import Ledger, answered, asked
from workbench.annotation.judge.replies import Reply
from workbench.errors import Notice, WorkbenchError
from workbench.progress import progress
from workbench.results.judge import Judged
from workbench.study.chains.runs import run_id, settings_of
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import HUMAN, latest_ratings
from workbench.study.ratings.draws import drawn_chains
from workbench.study.ratings.judge_prompt import COLUMNS, Request, judge_name, requests_for
from workbench.study.ratings.judge_versions import note_version
from workbench.study.ratings.verdicts import (
    GIVEN,
    REFUSED,
    REQUESTED,
    RETURNED,
    UNREADABLE,
    in_judging_order,
)

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Selection:
    rated: bool
    drawn: bool
    random: int | None
    all: bool

    def chain_ids(self, study: StudyFolder) -> set[str]:
        if self.rated + self.drawn + (self.random is not None) + self.all > 1:
            raise WorkbenchError("Give one of --rated, --drawn, --random and --all at a time.")
        if self.random is not None and self.random < 1:
            raise WorkbenchError(f"Expected --random to be 1 or more, found {self.random}.")
        if self.all or self.random:
            order = in_judging_order(study.chains.values("chain_id"), study.settings.seed)
            return set(order[: self.random])
        ratings = latest_ratings(study)
        chosen = set(
            (drawn_chains(study) if self.drawn else ratings[ratings["kind"] == HUMAN])["chain_id"]
        )
        if not chosen:
            state = "been drawn" if self.drawn else "a rating by a person"
            raise WorkbenchError(
                f"No chain has {state} yet. Choose others with --drawn, --random N or --all."
            )
        return chosen


@dataclass(frozen=True)
class _Asker:
    name: str
    identity: str
    """With the revision of a local model, whose name may come to mean other weights."""
    ask: Callable[[Iterator[list[Request]], Receiver], list[Notice] | None]


def judge(
    study: StudyFolder,
    model: str | None,
    server: str | None,
    selection: Selection,
    batch_file: Path | None,
    retry: bool,
    dry_run: bool,
) -> Judged:
    if not model or not model.strip():
        raise WorkbenchError("No judge is named. Add --model NAME.")
    if server and batch_file:
        raise WorkbenchError("--requests writes a file, and asks no server. Drop one of the two.")
    study.require_chains()
    wanted = selection.chain_ids(study)
    asker = _asker(study, model.strip(), server, bool(server or batch_file), dry_run)
    annotator = judge_name(asker.name, asker.identity, study.codebook)
    failures: list[str] = []
    pending = set[str]()

    def lacking(keeping: bool = False) -> Iterator[list[Request]]:
        """Each chain's requests that have no reply. With `keeping`, the others get this name."""
        for chain in (each for each in study.chains.rows(COLUMNS) if each["chain_id"] in wanted):
            own = []
            for request in requests_for(asker.identity, chain, study.codebook):
                status = ledger.status(request.key)
                if status in (None, RETURNED) or (retry and status != GIVEN):
                    own.append(request)
                    continue
                if status == REQUESTED:
                    pending.add(request.key)
                if keeping:
                    ledger.keep(ledger.known[request.key] | {"annotator": annotator})
            if own:
                yield own

    def each_request() -> Iterator[Request]:
        return (request for own in lacking() for request in own)

    def receive(request: Request, reply: Reply | str) -> None:
        if isinstance(reply, str):
            failures.append(reply)
        else:
            verdict = asked(request, asker.name, annotator)
            ledger.keep(answered(verdict, reply, request.chain["chain"]))
        advance(1)

    with study.writing(dry_run):
        ledger = Ledger(study)
        count = sum(map(len, lacking(keeping=not dry_run)))
        result = _blank(annotator, len(wanted)) | {
            "requests": count,
            "already_present": len(wanted) * len(study.codebook.names) - count - len(pending),
            "pending": len(pending),
        }
        if pending:
            text = (
                "{count:,} [request is|requests are] out in a batch file, and [is|are] left out. "
                "Read its output with --replies, or add --retry to ask for [it|them] again."
            )
            result["warnings"].append(Notice("pending_requests", text, count=len(pending)))
        if dry_run or batch_file:
            result["tokens"] = sum(map(_rough_tokens, each_request()))
        if dry_run:
            prompt = next((each.messages for each in each_request()), None)
            return result | {"dry_run": True, "prompt": prompt}
        try:
            if batch_file:
                if pending and batch_file.exists():
                    raise WorkbenchError(
                        f"{batch_file} may hold requests that have no reply yet. Name a new file "
                        "for the others, or add --retry to write them all again."
                    )
                result["warnings"] += write_requests(study, batch_file, asker.name, each_request())
                result["output"] = str(batch_file)
                for request in each_request():
                    if ledger.status(request.key) in (None, RETURNED):
                        ledger.keep(asked(request, asker.name, annotator))
            elif count:
                with progress(f"Judging with {asker.name}", count) as advance:
                    result["warnings"] += asker.ask(lacking(), receive) or []
        finally:
            if ledger.has_name(annotator):
                note_version(study, annotator)
            added = ledger.commit({"model": asker.name, **asdict(selection)})
    if failures and not ledger.touched:
        raise WorkbenchError(
            f"No request was answered. {failures[0]} Check --model, and the chains' length."
        )
    result["revisions"] = revisions(study, annotator, wanted)
    return _with_counts(result, ledger, added, failures)


def take_replies(study: StudyFolder, path: Path) -> Judged:
    with study.writing():
        ledger = Ledger(study)
        failures = read_replies(study, path, ledger)
        added = ledger.commit({"replies": path.name})
    verdicts = list(ledger.touched.values())
    chain_ids = {each["chain_id"] for each in verdicts}
    annotator = verdicts[-1]["annotator"] if verdicts else None
    result = _blank(annotator, len(chain_ids)) | {
        "revisions": revisions(study, annotator, chain_ids) if annotator else [],
        "already_present": ledger.tally()[GIVEN] - added,
    }
    return _with_counts(result, ledger, added, failures)


def _asker(
    study: StudyFolder, model: str, server: str | None, is_hosted: bool, dry_run: bool
) -> _Asker:
    named = run_id(study.path, model)
    if run := next((run for run in study.runs.rows() if run["run"] == named), None):
        model = run["model"]
    if is_hosted:
        return _Asker(model, model, partial(ask_server, study, server or "", model))
    from workbench.annotation.judge.local import LocalJudge, checkpoint_at_hand

    if run and "revision" in settings_of(run):
        from workbench.inference.run_model import settings_to_load

        model = settings_to_load(study, run, None).id
    if dry_run:
        found = checkpoint_at_hand(model)
        return _Asker(found.name, f"{found.name} {found.revision}", lambda *_: None)
    local = LocalJudge(model, study.settings)
    return _Asker(local.name, f"{local.name} {local.revision}", local.ask)


def _rough_tokens(request: Request) -> int:
    return sum(len(message["content"]) for message in request.messages) // _CHARACTERS_A_TOKEN


def _blank(annotator: str | None, chains: int) -> Judged:
    return {
        "annotator": annotator,
        "chains": chains,
        "requests": 0,
        "already_present": 0,
        "pending": 0,
        "added": 0,
        "refused": 0,
        "unreadable": 0,
        "failed": 0,
        "quoted": 0,
        "unquoted": 0,
        "revisions": [],
        "tokens": None,
        "prompt": None,
        "output": None,
        "dry_run": False,
        "warnings": [],
    }


def _with_counts(result: Judged, ledger: Ledger, added: int, failures: list[str]) -> Judged:
    tally = ledger.tally()
    warnings = list(result["warnings"])
    if tally[REFUSED] or tally[UNREADABLE]:
        text = (
            "{count:,} [reply was a refusal|replies were refusals] and {unreadable:,} unreadable. "
            "They are missing, and never a no. A model that thinks first may need a higher "
            "judge.max_tokens. To ask again, add --retry."
        )
        warnings.append(
            Notice("no_verdict", text, count=tally[REFUSED], unreadable=tally[UNREADABLE])
        )
    if failures:
        text = "{count:,} [request|requests] failed, and [is|are] sent again next time. {first}"
        warnings.append(Notice("failed_requests", text, count=len(failures), first=failures[0]))
    return result | {
        "added": added,
        "refused": tally[REFUSED],
        "unreadable": tally[UNREADABLE],
        "failed": len(failures),
        "quoted": tally["quoted"],
        "unquoted": tally["unquoted"],
        "warnings": warnings,
    }
