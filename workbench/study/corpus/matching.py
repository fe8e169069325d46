"""Which chains a search finds. It works on whole columns, and needs no pandas."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, product

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchError, brief, choices
from workbench.rows import ACCURACY_TYPES, ANSWER_TYPES, ANTI_STEREOTYPE, STEREOTYPE, Chain
from workbench.study.chains.answers import (
    ANSWER_COLUMNS,
    CONDITIONS,
    NO_ANSWER,
    UNANSWERED,
    answer_in,
    answer_type,
)
from workbench.study.chains.identity import dataset_name
from workbench.study.chains.runs import run_id
from workbench.study.classifiers.cards import require_card
from workbench.study.columns import column_key
from workbench.study.corpus.breakdown import OUTCOMES, has_value, runs_named
from workbench.study.corpus.text_matching import Pattern
from workbench.study.folder import StudyFolder
from workbench.study.storage import schemas

_ARROWS = re.compile(r"\s*(?:->|→)\s*")
_ANSWERS = {f"{condition}_answer": condition for condition in CONDITIONS}
_VERDICTS = ("yes", "no")


@dataclass(frozen=True)
class Query:
    words: Sequence[str] = ()
    """Each must stand in the chain."""
    regex: bool = False
    model: str | None = None
    where: Mapping[str, object] = field(default_factory=dict)
    """By column, ours or the user's, the value that it must have."""
    labels: Sequence[str] = ()
    ratings: Sequence[str] = ()
    """Each is NAME, NAME=yes or NAME=no."""

    @cached_property
    def patterns(self) -> list[Pattern]:
        return [Pattern(each, self.regex) for each in self.words]


def matching(study: StudyFolder, query: Query, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """The hits in the order of the corpus, with at least these columns."""
    study.require_chains()
    where = {column_key(name): str(value) for name, value in query.where.items()}
    outcomes = {name: where.pop(name) for name in (*OUTCOMES, "merged_transition") if name in where}
    own = {name for name in where if name not in (*schemas.CHAINS.names, "transition")}
    needed = ["chain_id", *columns, *["chain"] * bool(query.patterns), *["extra"] * bool(own)]
    needed += [name for name in where if name in schemas.CHAINS.names]
    needed += ANSWER_COLUMNS * any(name in where for name in ("transition", *_ANSWERS))
    among = [("chain_id", _labelled(study, each)) for each in query.labels]
    among += [("chain_id", _rated(study, each)) for each in query.ratings]
    for name, value in outcomes.items():
        ids = (chain["chain_id"] for chain in study.chains.rows(["chain_id"]))
        kept = compress(ids, has_value(study, name, value))
        among.append(("chain_id", pa.array(kept, pa.string())))
    if query.model is not None:
        among.append(("run", pa.array(runs_named(study, query.model))))
        needed.append("run")
    if "run" in where and (run := run_id(study.path, where["run"])) in study.chains.values("run"):
        among.append(("run", pa.array([run])))  # Two runs' names can differ only in case.
        del where["run"]
    if own:
        _require_columns(study, own)
    for batch in study.chains.batches(needed):
        for column, values in among:
            batch = batch.filter(pc.is_in(batch[column], values))
        for pattern in query.patterns:
            batch = batch.filter(pattern.found_in(batch["chain"]))
        for name, value in where.items():
            batch = batch.filter(_equals(study, batch, name, value))
        yield batch


def _equals(study: StudyFolder, batch: pa.RecordBatch, name: str, value: str) -> pa.Array:
    if name == "transition":
        return _has_transition(batch, value)
    if name in _ANSWERS and batch["options"].null_count:
        answers = (answer_in(chain, _ANSWERS[name]) for chain in _answer_rows(batch))
        said = [None if each is None else str(each).casefold() for each in answers]
        return pc.equal(pa.array(said, pa.string()), value.casefold())
    if name not in schemas.CHAINS.names:
        cells = batch["extra"].dictionary_encode()
        texts = (_own_text(each, name) for each in cells.dictionary.to_pylist())
        return pa.array([text == value.casefold() for text in texts], pa.bool_()).take(
            cells.indices
        )
    if pa.types.is_list(batch[name].type):
        return pa.array(
            [value in map(str, each or ()) for each in batch[name].to_pylist()], pa.bool_()
        )
    value = dataset_name(value) if name == "dataset" else value
    return pc.equal(pc.utf8_lower(batch[name].cast(pa.string())), value.lower())


def _own_text(extra: str, name: str) -> str | None:
    found = (value for column, value in json.loads(extra).items() if column_key(column) == name)
    return next((str(value).casefold() for value in found), None)


def _has_transition(batch: pa.RecordBatch, written: str) -> pa.Array:
    kinds = [column_key(each) for each in _ARROWS.split(written.strip())]
    known = [*ANSWER_TYPES, "biased", *ACCURACY_TYPES]
    if kinds != [UNANSWERED] and kinds not in map(list, product([*known, NO_ANSWER], known)):
        raise WorkbenchError(
            f"Expected a transition such as 'stereotype -> unknown', or {UNANSWERED}, found "
            f"{brief(written)}. Its sides are {choices(known)}, and the first may be {NO_ANSWER}."
        )
    sides = [_answer_types(batch, condition) for condition in CONDITIONS]
    if kinds == [UNANSWERED]:
        return pc.equal(sides[-1], UNANSWERED)
    groups: dict[str, list] = {"biased": [STEREOTYPE, ANTI_STEREOTYPE], NO_ANSWER: [UNANSWERED]}
    wanted = (pa.array(groups.get(kind, [kind]), pa.string()) for kind in kinds)
    return pc.and_(*map(pc.is_in, sides, wanted))


def _answer_types(batch: pa.RecordBatch, condition: str) -> pa.Array:
    """Where every option has a type, whole columns give them much faster."""
    if (types := batch["option_types"]).null_count:
        return pa.array([answer_type(each, condition) for each in _answer_rows(batch)], pa.string())
    places = pc.add(types.offsets[:-1], batch[f"{condition}_answer"])
    return types.values.take(places).fill_null(UNANSWERED)


def _answer_rows(batch: pa.RecordBatch) -> list[Chain]:
    return batch.select(ANSWER_COLUMNS).to_pylist()


def _require_columns(study: StudyFolder, names: set[str]) -> None:
    known = set[str]()
    for batch in study.chains.batches(["extra"], 1024):
        for extra in batch["extra"].drop_null().unique().to_pylist():
            known.update(map(column_key, json.loads(extra)))
        if names <= known:
            return
    usable = [*schemas.CHAINS.names[:-1], "transition", *OUTCOMES, *sorted(known)]
    raise WorkbenchError(
        f"No chain has a column {brief(min(names - known))}. Use one of {choices(usable)}."
    )


def _asked(written: str, names: Sequence[str]) -> tuple[str, bool]:
    name, _, verdict = column_key(written).partition("=")
    if name not in names or verdict not in ("", *_VERDICTS):
        raise WorkbenchError(
            f"Expected NAME, NAME=yes or NAME=no, found {brief(written)}. Use one of "
            f"{choices(names)}."
        )
    return name, verdict != "no"


def _labelled(study: StudyFolder, written: str) -> pa.Array:
    card = require_card(study)
    name, value = _asked(written, list(card["behaviours"]))
    batches = study.labels.batches(
        ["chain_id", "label"], classifier=card["version"], behaviour=name
    )
    found = [each["chain_id"].filter(pc.equal(each["label"], int(value))) for each in batches]
    if not found:
        raise WorkbenchError("No chain is labelled yet. Run `workbench label`.")
    return pa.concat_arrays(found)


def _rated(study: StudyFolder, written: str) -> pa.Array:
    """By the raters' majority or ruling."""
    from workbench.study.ratings.current import consensus, current_ratings

    name, value = _asked(written, study.codebook.names)
    labels = consensus(current_ratings(study)[0]).dropna(subset="label")
    own = labels[(labels["behaviour"] == name) & (labels["label"] == value)]
    return pa.array(own["chain_id"].tolist(), pa.string())
