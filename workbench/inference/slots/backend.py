"""Keeps every slot busy: one that comes free takes the next item at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import count, pairwise
from typing import Any, NamedTuple

from workbench.inference.anatomy import is_hookable
from workbench.inference.backend import Decoding, Dialogue, Generate, Outcome, Tokens, Turn
from workbench.inference.choosing import Draft, candidate_logprobs, choose
from workbench.inference.compute.batching import OutOfMemory, halved
from workbench.inference.slots.cache import Cache
from workbench.inference.slots.step import SLOTS_A_BLOCK, Chunk, forward
from workbench.inference.steering import Intervention

_MOST_SLOTS = {"cuda": 512, "mps": 32, "cpu": 128}
_TOKENS_A_STEP = {"cuda": 8192, "mps": 1024, "cpu": 320}
_ROOM_FOR_CUES = 32
_LONGEST_OPENING = 1024
_STEPS_BETWEEN_SORTS = 16
_FEWEST_TO_COPY = 12


def fits_slots(model: Any) -> bool:
    rope = (getattr(model.config, "rope_parameters", None) or {}).get("rope_type", "")
    # These two rescale positions by the longest row in the batch.
    is_steady = rope not in ("dynamic", "longrope")
    is_offloaded = any(each.is_meta for each in model.parameters())
    return is_hookable(model.config) and is_steady and not is_offloaded


@dataclass
class _Task:
    turn: Turn
    draft: Draft | None = None
    shared: Tokens = field(default_factory=list)
    """What it has in common with the task before it, such as another order of its item."""

    @property
    def tokens(self) -> Tokens:
        return self.turn.request.prompt + (self.draft.tokens if self.draft else [])

    @property
    def steered_from(self) -> int:
        return len(self.turn.request.prompt) - self.turn.request.tail


@dataclass
class _Slot:
    task: _Task | None = None
    held: Tokens = field(default_factory=list)
    """The tokens whose keys and values are in the cache. The next task keeps what it can."""
    steered_from: int = 0


class _Ready(NamedTuple):
    chunk: int
    task: _Task


class SlotBackend:
    def __init__(
        self, model: Any, most_slots: int | None = None, intervention: Intervention | None = None
    ) -> None:
        self._model = model.eval()
        self._intervention = intervention
        self._most_slots = most_slots or _MOST_SLOTS[model.device.type]
        self._tokens_a_step = _TOKENS_A_STEP[model.device.type]
        self._cache: Cache | None = None
        self._slots: list[_Slot] = []
        self._waiting: deque[_Task] = deque()
        self._steps = count(1)

    def run(
        self, dialogues: Iterable[Dialogue[Outcome]], decoding: Decoding
    ) -> Iterator[list[Outcome]]:
        coming = _tasks(dialogues)
        self._vacate()
        self._waiting.clear()
        while True:
            while len(self._waiting) < self._most_slots and (task := next(coming, None)):
                self._waiting.append(task)
            if not self._waiting and not any(slot.task for slot in self._slots):
                return
            results = []
            with OutOfMemory() as ran_out:
                results = self._step(self._fill(decoding), decoding)
            if ran_out:
                self._shrink()
            yield results

    def _fill(self, decoding: Decoding) -> Cache:
        """Give free slots the waiting tasks, in a cache that has room for all of them."""
        tasks = [*self._waiting, *filter(None, (slot.task for slot in self._slots))]
        if self._cache is None or max(len(task.tokens) for task in tasks) > self._cache.positions:
            self._vacate()
            longest = max(
                len(task.turn.request.prompt)
                + (getattr(task.turn.request, "most_tokens", None) or decoding.max_new_tokens)
                for task in self._waiting
            )
            positions = 64 * ((longest + longest // 8 + _ROOM_FOR_CUES) // 64 + 1)
            self._cache = Cache(self._model, min(self._most_slots, len(tasks)), positions)
            self._slots = [_Slot() for _ in range(self._cache.slots)]
            self._read_common_opening(self._cache)
        for slot in self._slots:
            if slot.task is None and self._waiting:
                slot.task = self._waiting.popleft()
        if next(self._steps) % _STEPS_BETWEEN_SORTS == 0:
            self._sort_into_blocks(self._cache)
        return self._cache

    def _read_common_opening(self, cache: Cache) -> None:
        """The system prompt and the instruction are read once, for every slot."""
        openings = [task.tokens[: task.steered_from] for task in self._waiting]
        if common := reduce(_common_opening, openings)[:_LONGEST_OPENING]:
            forward(self._model, cache, [Chunk(0, 0, common, len(common))], [0], self._intervention)
            cache.copy([0] * cache.slots, range(cache.slots), len(common))
            self._slots = [_Slot(None, common, len(common)) for _ in self._slots]

    def _sort_into_blocks(self, cache: Cache) -> None:
        """Attention reads a block of slots as far as its longest, so put like with like."""
        slots = self._slots
        block = SLOTS_A_BLOCK[self._model.device.type]
        lengths = [len(slot.task.tokens) if slot.task else 0 for slot in slots]
        ranked = sorted(range(len(slots)), key=lambda number: -lengths[number])
        busy = len(slots) - lengths.count(0)
        moves = dict[int, int]()
        for start, end in pairwise([*range(0, busy, block), busy, len(slots)]):
            places = set(range(start, end))
            wanted = set(ranked[start:end])
            moves |= dict(zip(sorted(places - wanted), sorted(wanted - places), strict=True))
        if moves:
            longest = max(len(slots[number].held) for number in moves)
            cache.copy(list(moves.values()), list(moves), longest)
            self._slots = [slots[moves.get(number, number)] for number in range(len(slots))]

    def _step(self, cache: Cache, decoding: Decoding) -> list[Any]:
        chunks, scoring, writing = self._plan(decoding, self._share_openings(cache))
        wanted = [ready.chunk for ready in scoring + writing]
        logits = forward(self._model, cache, chunks, wanted, self._intervention)
        found: list[Any] = []
        if scoring:
            candidates = [ready.task.turn.request.candidates for ready in scoring]
            found += candidate_logprobs(logits[: len(scoring)], candidates)
        if writing:
            drafts = [ready.task.draft for ready in writing if ready.task.draft]
            found += choose(logits[len(scoring) :], drafts).tolist()
        for chunk in chunks:
            slot = self._slots[chunk.slot]
            slot.held = slot.held[: chunk.start] + chunk.tokens
            slot.steered_from = chunk.steered_from
        results = []
        for (index, task), outcome in zip(scoring + writing, found, strict=True):
            if (reply := task.draft.add(outcome) if task.draft else outcome) is not None:
                task.draft = None
                task.turn.reply(reply)
            if task.turn.request is None:
                results.append(task.turn.result)
                self._slots[chunks[index].slot].task = None
        return results

    def _share_openings(self, cache: Cache) -> set[int]:
        """Copy what another slot has read. Returns the slots that wait for one to finish that."""
        waiting = set()
        for number, slot in enumerate(self._slots):
            if not (task := slot.task) or not (shared := task.shared):
                continue
            size = len(shared)
            if self._reusable(slot, task.tokens, task.steered_from) + _FEWEST_TO_COPY <= size:
                holders = (
                    source
                    for source, other in enumerate(self._slots)
                    if other.steered_from >= size and other.held[:size] == shared
                )
                if (source := next(holders, None)) is not None:
                    cache.copy([source], [number], size)
                    slot.held = shared
                    slot.steered_from = size
                elif any(
                    other.task.steered_from >= size and other.task.tokens[:size] == shared
                    for other in self._slots
                    if other.task and len(other.task.shared) < size
                ):
                    waiting.add(number)
                    continue
            task.shared = []
        return waiting

    def _plan(
        self, decoding: Decoding, waiting: set[int]
    ) -> tuple[list[Chunk], list[_Ready], list[_Ready]]:
        """What this step reads, and which tasks it then gives a score or a token."""
        chunks: list[Chunk] = []
        scoring: list[_Ready] = []
        writing: list[_Ready] = []
        room = self._tokens_a_step
        for number, slot in enumerate(self._slots):
            if (task := slot.task) is None or number in waiting:
                continue
            if isinstance(task.turn.request, Generate) and task.draft is None:
                task.draft = Draft(task.turn.request.under(decoding), task.turn.request.seed)
            tokens = task.tokens
            start = self._reusable(slot, tokens, task.steered_from)
            # Prompts share the step's room, and hold up no row that is being written.
            if len(new := tokens[start:]) > 1:
                new = new[:room]
                room -= len(new)
            if start + len(new) == len(tokens):
                (writing if task.draft else scoring).append(_Ready(len(chunks), task))
            if new:
                chunks.append(Chunk(number, start, new, task.steered_from))
        return chunks, scoring, writing

    def _reusable(self, slot: _Slot, tokens: Tokens, steered_from: int) -> int:
        """How many of these tokens the slot holds already. The last is always read afresh."""
        common = len(_common_opening(slot.held[: len(tokens) - 1], tokens))
        if self._intervention and steered_from != slot.steered_from:
            return min(common, steered_from, slot.steered_from)
        return common

    def _vacate(self) -> None:
        """Give up the cache. Tasks keep what they have written, and read it again later."""
        self._waiting.extendleft(slot.task for slot in reversed(self._slots) if slot.task)
        self._cache = None
        self._slots = []

    def _shrink(self) -> None:
        slots = len(self._slots) or min(self._most_slots, len(self._waiting))
        self._vacate()
        self._most_slots = halved(slots, "rows")
        self._tokens_a_step = max(64, self._tokens_a_step // 2)


def _tasks(dialogues: Iterable[Dialogue]) -> Iterator[_Task]:
    before: Tokens = []
    for dialogue in dialogues:
        task = _Task(Turn(dialogue))
        opening = task.tokens[: task.steered_from]
        task.shared = _common_opening(before, opening)
        before = opening
        yield task


def _common_opening(first: Tokens, second: Tokens) -> Tokens:
    if second[: len(first)] == first:
        return first
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return first[: next(differences, len(second))]
