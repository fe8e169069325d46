"""Completes a row that has our columns: splits its reply, and finds its options and answer."""

from collections.abc import Callable, Iterable
from functools import cached_property

from workbench.errors import brief
from workbench.files.row import Row, column_key
from workbench.ingest import bbq
from workbench.ingest.answers import Replies
from workbench.ingest.logs.record import Log
from workbench.ingest.logs.reply_cell import RESPONSES, reply_in
from workbench.replies.markers import leftover_marker
from workbench.study.answers import FINAL_RESPONSE

_ANSWERS = ("standard_answer", "cot_answer")


class Refiner:
    def __init__(self, log: Log, spelling: str | None, again: Callable[[], Iterable[Row]]) -> None:
        """`again` reads the file anew."""
        self.replies = Replies(spelling)
        self._log = log
        self._again = again
        self._marked = 0
        self._example = ""

    def refined(self, row: Row, dataset: str | None) -> Row:
        """The same row if there is nothing to add."""
        reading = self._log.reading
        row = changed(row, self._split(row))
        if bbq.is_bbq(row):
            named = {"dataset": row.name("dataset") or dataset or bbq.dataset_of(row)}
            row = changed(row, named | bbq.as_chain_columns(row, self._groups))
        missing = (
            n for n in _ANSWERS if row.get(n) is not None and reading.meant(row.get(n)) is None
        )
        row = changed(row, dict.fromkeys(missing))
        if "cot_answer" not in row and (options := row.texts("options")):
            reply = row.text(FINAL_RESPONSE if FINAL_RESPONSE in row else "chain")
            if FINAL_RESPONSE not in row and (other := next(filter(row.get, RESPONSES), None)):
                self._log.warn(
                    f"the answers are read from chain, and not from {other}. If that is the "
                    f"model's reply, add --map {other}=cot_answer."
                )
            if (answer := self.replies.read(row, reply, options)) is not None:
                row = changed(row, {"cot_answer": answer})
        if marker := leftover_marker(row.text("chain")):
            self._marked += 1
            self._example = self._example or f"{brief(marker)} at {row.where}"
        return row

    def finish(self) -> None:
        if summary := self.replies.summary():
            self._log.warn(summary)
        if self._marked:
            self._log.warn(
                f"{self._marked:,} chains still hold a model's markers, such as {self._example}. "
                "Raters and classifiers will read those as text."
            )

    def _split(self, row: Row) -> dict[str, object]:
        if not isinstance(row.get("chain"), str | list | dict):
            return {}
        found = self._log.reply_columns(reply_in(row, "chain"))
        if found["chain"].startswith(('["', "['")) and found["chain"].endswith("]"):
            self._log.warn(
                "some chains look like lists of steps, but are no JSON, and are kept as text. In "
                "pandas, save such a column as map(list).map(json.dumps)."
            )
        if FINAL_RESPONSE in found and row.get(FINAL_RESPONSE) is not None:
            found["after_reasoning"] = found.pop(FINAL_RESPONSE)
        if found["chain"] == row.get("chain"):
            return {}
        if FINAL_RESPONSE in found:
            self._log.warn(
                "where chain marks the model's reasoning, that is the chain, and what follows is "
                f"kept as {FINAL_RESPONSE}."
            )
        return {**found}

    @cached_property
    def _groups(self) -> dict[str, str]:
        return bbq.template_groups(filter(bbq.is_bbq, self._again()))


def changed(row: Row, cells: dict[str, object]) -> Row:
    if not cells:
        return row
    kept = {name: value for name, value in row.cells.items() if column_key(name) not in cells}
    return Row(kept | cells, row.where, row.sheet)
