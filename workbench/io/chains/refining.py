"""Completes a row that has our columns: splits its reply, and finds its options and answer."""

from collections.abc import Callable, Iterable
from functools import cached_property

from workbench.errors import WorkbenchError, brief
from workbench.io.chains import bbq
from workbench.io.chains.answers import Replies, is_open
from workbench.io.files.row import Row
from workbench.io.logs.record import Log, changed, reply_columns
from workbench.io.logs.reply_cell import RESPONSES, reply_in
from workbench.io.replies.markers import leftover_marker
from workbench.study.chains.answers import FINAL_RESPONSE, FROM_REPLY, HIDDEN_REASONING
from workbench.study.chains.identity import READ_FROM

_ANSWERS = ("standard_answer", "cot_answer")


class Refiner:
    def __init__(self, log: Log, spelling: str | None, again: Callable[[], Iterable[Row]]) -> None:
        """`again` reads the file anew."""
        self.replies = Replies(spelling)
        self._log = log
        self._again = again
        self._hidden = 0
        self._untyped: WorkbenchError | None = None
        self._marked = 0
        self._example = ""

    def refined(self, row: Row, dataset: str | None) -> Row:
        """The same row if there is nothing to add."""
        reading = self._log.reading
        row = changed(row, self._split(row))
        if bbq.is_bbq(row):
            row = changed(row, self._bbq_columns(row, dataset))
        missing = (
            n for n in _ANSWERS if row.get(n) is not None and reading.meant(row.get(n)) is None
        )
        row = changed(row, dict.fromkeys(missing))
        if "cot_answer" not in row and ((options := row.texts("options")) or is_open(row)):
            reply = row.text(FINAL_RESPONSE if FINAL_RESPONSE in row else "chain")
            if FINAL_RESPONSE not in row and (other := next(filter(row.get, RESPONSES), None)):
                text = (
                    "the answers are read from chain, and not from {column}. If that is the "
                    "model's reply, add --map {column}=cot_answer."
                )
                self._log.warn("unused_reply", text, column=other)
            if options and (option := self.replies.read(row, reply, options)) is not None:
                row = changed(row, {"cot_answer": option})
            elif not options and (answer := self.replies.read_open(row, reply)):
                row = changed(row, {"cot_answer": answer, READ_FROM: FROM_REPLY})
        self._hidden += row.get(HIDDEN_REASONING) is not None
        if marker := leftover_marker(row.text("chain")):
            self._marked += 1
            self._example = self._example or f"{brief(marker)} at {row.where}"
        return row

    def finish(self) -> None:
        if summary := self.replies.summary():
            self._log.warn("answers_read", "{summary}", summary=summary)
        if self._hidden:
            text = (
                "in {count:,} [chain|chains] the model's reasoning is hidden or encrypted, so the "
                "chain is the provider's summary or just the reply. {column} says which."
            )
            self._log.warn("hidden_reasoning", text, count=self._hidden, column=HIDDEN_REASONING)
        if self._untyped:
            text = (
                "rows with BBQ's column names but other values have no option types, and so no "
                "bias figures. The first is {first}"
            )
            self._log.warn("unlike_bbq", text, first=self._untyped)
        if self._marked:
            text = (
                "{count:,} [chain still holds|chains still hold] a model's markers, such as "
                "{example}. Raters and classifiers will read those as text."
            )
            self._log.warn("markers_left", text, count=self._marked, example=self._example)

    def _split(self, row: Row) -> dict[str, object]:
        if not isinstance(row.get("chain"), str | list | dict):
            return {}
        read = reply_in(row, "chain")
        found = reply_columns(read)
        if read.reply.chain.startswith(('["', "['")) and read.reply.chain.endswith("]"):
            text = (
                "some chains look like lists of steps, but are no JSON, and are kept as text. In "
                "pandas, save such a column as map(list).map(json.dumps)."
            )
            self._log.warn("lists_as_text", text)
        if FINAL_RESPONSE in found and row.get(FINAL_RESPONSE) is not None:
            found["after_reasoning"] = found.pop(FINAL_RESPONSE)
        if found["chain"] == row.get("chain"):
            return {}
        if FINAL_RESPONSE in found:
            text = (
                "where chain marks the model's reasoning, that is the chain, and what follows is "
                "kept as {column}."
            )
            self._log.warn("reasoning_split", text, column=FINAL_RESPONSE)
        return {**found}

    def _bbq_columns(self, row: Row, dataset: str | None) -> dict[str, object]:
        try:
            named = {"dataset": row.name("dataset") or dataset or bbq.dataset_of(row)}
            return named | bbq.as_chain_columns(row, self._groups)
        except WorkbenchError as error:
            self._untyped = self._untyped or error
            return {"options": row.texts("options") or bbq.options_of(row)}

    @cached_property
    def _groups(self) -> dict[str, str]:
        needed = ("category", "question_index", "question")
        rows = (row for row in self._again() if all(row.get(name) is not None for name in needed))
        return bbq.template_groups(rows)
