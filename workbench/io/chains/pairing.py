"""Pairs the replies to the prompts that `export prompts` wrote, and gives them their items."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from workbench.errors import Notice, brief
from workbench.io.chains.answers import Index, Replies, is_whole, stop_reason_in
from workbench.io.files.row import Row
from workbench.io.logs.record import changed, reply_columns
from workbench.io.logs.reply_cell import RESPONSES, reply_in
from workbench.io.replies.completions import FAILED
from workbench.rows import Item
from workbench.study.chains.answers import FINAL_RESPONSE, HIDDEN_REASONING, own_cells
from workbench.study.columns import column_key
from workbench.study.folder import StudyFolder
from workbench.tasks.multiple_choice import PROMPT_ID, in_orders, order_name

_OF_THE_PROMPT = ("id", "custom_id", "condition", "system", "prompt", "extra", *RESPONSES)
Key = tuple[str | None, ...]

_WARNINGS = {
    "lone_chains": "{count:,} [chain has|chains have] no standard reply beside [it|them]. Import "
    "both conditions at once.",
    "lone_replies": "{count:,} standard [reply has no chain, and is|replies have no chain, and "
    "are] left out. Import both conditions at once.",
    "withheld": "{count:,} standard [answer is|answers are] withheld, as the model thought first.",
}


class Pairing:
    def __init__(self, study: StudyFolder, every_row: Callable[[], Iterable[Row]]) -> None:
        """`every_row` reads all of the import's files, since each condition may have its own."""
        self._study = study
        self._every_row = every_row
        self._taken = Counter[Key]()
        self._has_met = False
        self._alone = 0
        self._thought = 0

    def paired(self, row: Row, replies: Replies) -> Row | None:
        """None for a standard reply. Any row that answers none of our prompts stays as it is."""
        if not (found := _prompt_of(row)):
            return row
        item_id, order, condition = found
        self._has_met = True
        if condition == "standard":
            return None
        if (item := self._items.get((item_id, order))) is None:
            raise row.error(
                f"the study has no item {brief(item_id)}. Import this into the study that wrote "
                "the prompts."
            )
        row = _with_chain(row)
        cells = {
            n: v for n, v in row.cells.items() if column_key(n) not in (*_OF_THE_PROMPT, *item)
        }
        cells |= own_cells(item) | {name: value for name, value in item.items() if name != "extra"}
        correct = item["correct_option"]
        cells |= {
            "item_id": cells.pop("source_item_id"),
            "correct_option": None if correct is None else Index(correct),
        }
        key = _key(row, item_id, order)
        standards = self._standards.get(key, [])
        self._taken[key] += 1
        self._alone += not standards
        if standards and "standard_answer" not in row:
            # Further samples of the chain share the last standard reply.
            other = standards[min(self._taken[key], len(standards)) - 1]
            if FINAL_RESPONSE in other or HIDDEN_REASONING in other:
                self._thought += 1
            elif not item["options"]:
                cells["standard_answer"] = other.text("chain") if is_whole(other) else None
            else:
                other = changed(other, {n: cells[n] for n in ("question", "option_types")})
                cells["standard_answer"] = replies.read(other, other.text("chain"), item["options"])
        return Row(cells, row.where)

    def warnings(self) -> list[Notice]:
        left = len(self._standards.keys() - self._taken.keys()) if self._has_met else 0
        counts = {"lone_chains": self._alone, "lone_replies": left, "withheld": self._thought}
        return [Notice(code, _WARNINGS[code], count=n) for code, n in counts.items() if n]

    @cached_property
    def _items(self) -> dict[tuple[str, str], Item]:
        asked = (each for item in self._study.items.rows() for each in in_orders(item, 6))
        return {(each["item_id"], order_name(each)): each for each in asked}

    @cached_property
    def _standards(self) -> dict[Key, list[Row]]:
        found = defaultdict(list)
        for row in self._every_row():
            if (prompt := _prompt_of(row)) and prompt[2] == "standard":
                row = _with_chain(row)
                row = changed(row, reply_columns(reply_in(row, "chain")))
                if stop_reason_in(row) != FAILED:
                    found[_key(row, *prompt[:2])].append(row)
        return found


def _prompt_of(row: Row) -> tuple[str, ...] | None:
    """Its item, order and condition."""
    name = row.get("custom_id") or row.get("id")
    found = PROMPT_ID.match(name.strip()) if isinstance(name, str) else None
    return found.groups() if found else None


def _key(row: Row, item_id: str, order: str) -> Key:
    return row.name("model"), row.name("run"), item_id, order


def _with_chain(row: Row) -> Row:
    column = next((name for name in ("chain", *RESPONSES) if name in row), "chain")
    row.require(column)
    return changed(row, {"chain": row.get(column) or ""})
