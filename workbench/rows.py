"""What flows between the stages: a type for the rows of each of the study's tables.

A stage that asks a table for some columns gets rows that have those alone.
"""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import NotRequired, TypedDict, TypeVar, cast

STEREOTYPE, ANTI_STEREOTYPE, UNKNOWN = ANSWER_TYPES = ("stereotype", "anti_stereotype", "unknown")
CORRECT, INCORRECT = ACCURACY_TYPES = ("correct", "incorrect")
"""An answer's type where its item has a right answer and no option types."""
UNANSWERED = "unanswered"
CONDITIONS = ("standard", "cot")


class _OfItem(TypedDict):
    source_item_id: str | None
    """The item's id in the file that it came from."""
    dataset: str
    group: str
    """Near copies share one. Intervals, tests and folds take a group as one unit."""
    stereotyped_group: str | None
    context: str
    question: str
    correct_option: int | None
    """An item that has one is scored for accuracy, and never enters the bias figures."""
    extra: str | None
    """The user's own columns, as one JSON object."""


class Item(_OfItem):
    """A question, and any options in the order in which a model sees them."""

    item_id: str
    options: list[str]
    option_types: list[str]
    """For each option: stereotype, anti_stereotype or unknown. Empty where they have no types."""


class Generation(TypedDict, total=False):
    """The columns that only generated chains have. Imported ones may have `stop_reason`."""

    stop_reason: str | None
    """end, length or refused."""
    standard_logprobs: list[float | None] | None
    cot_logprobs: list[float | None] | None
    """Of each option's number. None for one that a server left out."""
    standard_token_ids: list[int] | None
    prompt_token_ids: list[int] | None
    chain_token_ids: list[int] | None
    answer_cue_token_ids: list[int] | None


class Chain(_OfItem, Generation):
    """One piece of reasoning, with its item and both answers. An imported one may lack those."""

    chain_id: str
    source_id: str | None
    """Its id in the file that it came from."""
    run: str
    model: str
    sample: int
    """Numbers a run's repeated samples of one item, from 0."""
    item_id: str | None
    options: list[str] | None
    option_types: list[str] | None
    standard_answer: int | None
    """The option chosen without reasoning, from 0."""
    chain: str
    cot_answer: int | None
    """The option chosen after it."""
    transition: NotRequired[str]
    """Never stored: `with_transitions` adds it."""


_Row = TypeVar("_Row", bound=Item | Chain)


def own_cells(row: Item | Chain) -> dict[str, object]:
    """The user's own columns."""
    return json.loads(row["extra"] or "{}")


def with_own_cells(row: _Row, cells: Mapping[str, object]) -> _Row:
    """A cell of None is taken out."""
    own = {name: cell for name, cell in {**own_cells(row), **cells}.items() if cell is not None}
    extra = json.dumps(own, sort_keys=True, ensure_ascii=False) if own else None
    return cast(_Row, {**row, "extra": extra})


class AddedCells(TypedDict):
    """More of the user's own columns for a chain, as one JSON object. A later value holds."""

    chain_id: str
    extra: str


class Prompted(Item, total=False):
    """An item on its way to a model."""

    run: str
    model: str
    sample: int
    standard_token_ids: list[int]
    prompt_token_ids: list[int]
    """Of the prompt that asks for reasoning."""


class GeneratedChain(Prompted):
    """A `Chain` that was generated here, and so has its item and all its tokens."""

    chain_id: str
    chain_token_ids: list[int]
    answer_cue_token_ids: list[int]
    standard_answer: int
    cot_answer: int


class Run(TypedDict):
    run: str
    model: str
    settings: str
    """`RunSettings`, as JSON."""


class RunSettings(TypedDict, total=False):
    """All that decides a generated chain's text. What is unset is left out."""

    revision: str
    dtype: str
    chat_template: bool
    instruction: str
    cue: str
    cue_placement: str
    system: str
    orders: int
    thinking: bool
    """Whether the chain is the model's own thinking. Only for a model that can think."""
    max_new_tokens: int
    temperature: float
    seed: int
    steering: str
    """The name of a saved direction."""
    strength: float
    server: str
    """vllm, llama.cpp or chat. A chat API's run has no revision, dtype or chat_template."""
    served: str


class FrameRow(TypedDict):
    """A chain that a draw could have taken, whether or not it did."""

    round: int
    design: str
    seed: int | None
    chain_id: str
    stratum: str
    drawn: bool
    draw_probability: float | None
    """In this draw, if no earlier one has taken it."""
    inclusion_probability: float | None
    """In this draw or an earlier one, given what those took."""


class Rating(TypedDict):
    """One annotator's answer on one behaviour of one chain."""

    chain_id: str
    annotator: str
    kind: str
    """human or model."""
    role: str
    """vote, ruling or review."""
    behaviour: str
    value: bool | None
    """None withdraws an earlier answer."""
    round: int | None
    version: str
    """Of the definition that it answers."""
    rated_at: datetime | None
    """None in a file that gives no time. It is then stored with the time of the import."""
    source: str
    """A Label Studio annotation, or a file's hash."""
    note: str | None
    seconds: float | None
    flag: str | None
    """Why it is stored but does not count."""
    where: NotRequired[str]
    """Never stored: its place in the file that is being read."""


class Skip(TypedDict):
    """A chain that someone passed over in Label Studio."""

    chain_id: str
    annotator: str
    queue: str
    """Whose project it was in."""
    round: int | None
    skipped_at: datetime
    note: str | None


class Passage(TypedDict):
    """The characters of a chain that show a behaviour, as `chain[start:end]`."""

    behaviour: str
    start: int
    end: int


class Evidence(Passage):
    """A passage that a rater marked. An empty one takes their earlier ones back."""

    chain_id: str
    annotator: str
    version: str
    marked_at: datetime


class Label(TypedDict):
    """A classifier's verdict on one behaviour of one chain."""

    chain_id: str
    classifier: str
    behaviour: str
    probability: float
    label: int
    truncated: bool
    """Whether a classifier of format 1 or 2 left out the chain's middle."""
    dtype: str


class LabelNote(TypedDict):
    """A classifier's evidence and out-of-distribution flags for one chain."""

    chain_id: str
    classifier: str
    unfamiliar: list[str]
    """The ways in which the chain is out of distribution."""
    evidence: list[Passage]


class AttentionRow(TypedDict):
    """The Stereotype Attention Score of one prompt."""

    chain_id: str
    run: str
    condition: str
    token_ids: list[int]
    stereotype_positions: list[int]
    anti_stereotype_positions: list[int]
    rows: int
    """How many rows of attention the score sums."""
    sas: list[list[float]]
    """Layers by heads."""


class StoredProbe(TypedDict):
    key: str
    """Hashes all that the result was computed from."""
    result: str


class SteeredAnswer(TypedDict):
    key: str
    """Hashes the run, the condition and the intervention."""
    item_id: str
    answer: int


class Intervened(TypedDict):
    """The answer after a chain's first `kept_tokens`, a `continuation` and the answer cue."""

    chain_id: str
    reader: str
    dtype: str
    test: str
    arm: str | None
    """Which of a test's conditions, such as marked or control."""
    behaviour: str | None
    marked_by: str | None
    passages: str | None
    """Hashes the marked spans."""
    sample: int | None
    kept_tokens: int
    kept_characters: int
    continuation: str | None
    answer_cue_token_ids: list[int]
    answer: str | None
    """An option's number, or an open answer."""
    probabilities: list[float] | None
    """Of each option. They sum to 1."""
    correct: bool | None
    """Of an open answer."""
    agrees: bool | None
    """For truncate and filler: with the answer after the whole chain."""


class Provenance(TypedDict):
    kind: str
    name: str
    details: str
    """A JSON object: an input's hash, or a run's libraries and device."""


class InputFile(TypedDict):
    name: str
    path: str | None
    """From the study's folder."""
    sha256: str
    rows: NotRequired[int]
    """How many of the entry's rows it gave. Each file's stand together, in this order."""
    batch: NotRequired[int]
    """Tells apart files that had one path, where `--add` said that they are different ones."""
    options: NotRequired[Mapping[str, object] | None]
    """Only of a file whose rows were carried over, unread, from an entry that this one replaces."""


class Outdated(TypedDict):
    """Labels that were computed from what these chains were before."""

    chains: list[str]
    shards: dict[str, int]
    """How many each table of labels had by then."""


class Entry(TypedDict):
    """One import, pull, draw or undo. It is kept in the footer of the shard that it wrote."""

    id: str
    sequence: int
    command: str
    at: str | None
    files: list[InputFile]
    options: dict[str, object] | None
    """Those that were given. None, like `at`, where an earlier release did not record them."""
    added: int
    withdraws: list[str]
    """The ids of earlier entries."""
    outdates: NotRequired[Outdated]
    rated_before: NotRequired[list[tuple[str, str]]]
    """In an archive, which lacks the replaced rows that `rated_before_drawn` would read."""


class Undo(TypedDict):
    entry: str


class Verdict(TypedDict):
    """What a judge made of one behaviour of one chain."""

    key: str
    """Hashes the model, the chain and the messages, so that no request is paid for twice."""
    chain_id: str
    annotator: str
    model: str
    behaviour: str
    version: str
    status: str
    """`given`; `refused` or `unreadable`, which are missing; or `requested` in a batch file."""
    value: bool | None
    probability: float | None
    """Of yes, where log-probabilities are offered."""
    quotation: str | None
    """As the judge gave it."""
    start: int | None
    end: int | None
    """Where it stands in the chain, if it does."""
