"""A question whose answer is text, which is right if it equals the item's reference.

The reference and the answers stand beside the user's own columns. Each answer is checked once, as
it is stored, since that can take seconds.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from workbench.rows import CONDITIONS, Chain, own_cells, with_own_cells
from workbench.tasks.equivalence import are_equivalent
from workbench.tasks.final_answers import BOX, bare, final_answer, is_short
from workbench.tasks.task import Answer, Task, option_in

REFERENCE = "reference"
GIVEN_VERDICTS = {"standard": "standard_correct", "cot": "correct"}
"""By condition, the user's own column that overrules our check."""
NO_FINAL_ANSWER = (
    "[has|have] a long reference with no box or “Answer:” in it, so no answer can be checked "
    "against it. Give the final answer alone as the reference."
)
_MATCHES = {condition: f"{condition}_matches_reference" for condition in CONDITIONS}
STORED_CELLS = (REFERENCE, *(f"{each}_answer" for each in CONDITIONS), *_MATCHES.values())
_VERDICTS = dict.fromkeys(["yes", "y", "true", "1", "1.0", "correct", "right"], True) | (
    dict.fromkeys(["no", "n", "false", "0", "0.0", "incorrect", "wrong"], False)
)


class OpenAnswer(Task):
    # Without the brace, which many tokenisers join to what follows it.
    answer_cue = f"{Task.answer_cue} {BOX}"
    instruction = f"Below is a question. Give your final answer in {BOX}{{}}."
    answer_request = f"Reply with your final answer alone, in {BOX}{{}}."
    has_right_answer = True

    @cached_property
    def _cells(self) -> dict[str, object]:
        return own_cells(self.item)

    @cached_property
    def references(self) -> list[str]:
        """The right answers. A worked solution counts by its last one, and is no use without."""
        given = self._cells[REFERENCE]
        if isinstance(given, str) and given.startswith('["'):  # A list, as a sheet holds it.
            with suppress(ValueError):
                given = json.loads(given)
        texts = [str(each).strip() for each in (given if isinstance(given, list) else [given])]
        return [
            *filter(None, (final_answer(each) or bare(each) * is_short(each) for each in texts))
        ]

    def read(self, reply: str) -> str | None:
        return final_answer(reply)

    def shown(self, answer: Answer) -> str:
        return str(answer)

    def shown_reference(self) -> str:
        given = self._cells[REFERENCE]
        return " or ".join(map(str, given)) if isinstance(given, list) else str(given)

    def same(self, one: Answer, other: Answer) -> bool:
        return are_equivalent(str(one), str(other))

    def is_correct(self, answer: Answer | None) -> bool | None:
        if answer is None or not self.references:
            return None
        return any(self.same(reference, answer) for reference in self.references)

    def with_answers(self, chain: Chain, answers: Mapping[str, Answer | None]) -> Chain:
        cells: dict[str, object] = {}
        for condition, answer in answers.items():
            cells |= {f"{condition}_answer": answer, _MATCHES[condition]: self.is_correct(answer)}
        return with_own_cells(chain | {"standard_answer": None, "cot_answer": None}, cells)

    def answer_in(self, chain: Chain, condition: str) -> str | None:
        """Earlier releases stored a whole number where an option's index goes."""
        answer = self._cells_of(chain).get(f"{condition}_answer", option_in(chain, condition))
        return None if answer is None else str(answer)

    def is_correct_in(self, chain: Chain, condition: str) -> bool | None:
        cells = self._cells_of(chain)
        for column in (GIVEN_VERDICTS[condition], _MATCHES[condition]):
            if (verdict := as_verdict(cells.get(column))) is not None:
                return verdict
        return super().is_correct_in(chain, condition)

    def _cells_of(self, chain: Chain) -> dict[str, object]:
        return self._cells if chain is self.item else own_cells(chain)


def as_verdict(cell: object) -> bool | None:
    return _VERDICTS.get(str(cell).strip().lower())
