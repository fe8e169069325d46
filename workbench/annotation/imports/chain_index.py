"""Finds the chain that a rating is about, and refuses to guess."""

from collections import defaultdict
from functools import cached_property

from workbench.errors import brief, listing
from workbench.hashing import digest
from workbench.io.files.row import Row
from workbench.io.replies.messages import split_reply
from workbench.study.folder import StudyFolder


class ChainIndex:
    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._ours: set[str] = set()
        self._by_source: defaultdict[str | None, list[str]] = defaultdict(list)
        for chain in study.chains.rows(["chain_id", "source_id"]):
            self._ours.add(chain["chain_id"])
            self._by_source[chain["source_id"]].append(chain["chain_id"])

    def has(self, name: str | None) -> bool:
        return name is not None and (name in self._ours or len(self._by_source.get(name, ())) == 1)

    def by_id(self, name: str, row: Row) -> str:
        """By our id or by the source's."""
        matches = [name] if name in self._ours else self._by_source.get(name, [])
        if not matches:
            raise row.error(
                f"the study has no chain with the id {brief(name)}. "
                "Import the chains first, or correct the id. Nothing was imported."
            )
        if len(matches) > 1:
            raise row.error(
                f"the id {brief(name)} names {len(matches)} chains ({listing(matches, 3)}). "
                "Use the chain_id from `workbench export chains` for the one that was rated."
            )
        return matches[0]

    def of_row(self, row: Row) -> str:
        """By a table's id, or else by its text. A sheet may have cut a text that has an id."""
        field = "chain" if "chain" in row else "text"
        if (name := row.name("chain_id")) is None:
            if not row.get(field):
                row.filled("chain_id")
            return self._by_its_text(row, "chain_id", field)
        chain_id = self.by_id(name, row)
        if name != chain_id and isinstance(text := row.get(field), str):
            others = self._with_text(text)
            if others and chain_id not in others:
                raise row.error(
                    f"the {field} that was rated is another chain's than {brief(name)}. If these "
                    "ids are a tool's own, leave them out, and the texts will find the chains."
                )
        return chain_id

    def of_task(self, task: Row, id_field: str, text_field: str, is_flat: bool) -> str:
        """By a Label Studio task's id, which its text must bear out, or else by its text."""
        same_text = self._with_text(task.text(text_field))
        name = task.name(id_field)
        bare_id = task.name("id")
        if name is None and bare_id in self._by_source:
            # A flat export writes the task's own number over a field called `id`.
            may_be_task_number = is_flat and str(bare_id).isdigit()
            name = None if may_be_task_number else bare_id
        if name is None:
            return self._by_its_text(task, id_field, text_field)
        chain_id = self.by_id(name, task)
        if name != chain_id and task.text(text_field).strip() and chain_id not in same_text:
            raise task.error(
                f"the text that was rated is not that of the study's chain {brief(name)}. Import "
                f"the chains that were rated, or skip this check with --map {text_field}=ignore."
            )
        return chain_id

    def _by_its_text(self, row: Row, id_field: str, text_field: str) -> str:
        matches = self._with_text(row.text(text_field))
        if text_field not in row or len(matches) != 1:
            raise row.error(
                f"there is no {id_field}, and the {text_field} matches {len(matches)} of the "
                f"study's chains. The fields are {row.columns}. Import the chains first, or name "
                "the right field with --map FIELD=chain_id."
            )
        return matches[0]

    def _with_text(self, rated: str) -> list[str]:
        """It may be a whole reply, of which the study has the reasoning."""
        return self._by_text.get(_fingerprint(rated)) or self._by_text.get(
            _fingerprint(split_reply([{"content": rated}]).chain), []
        )

    @cached_property
    def _by_text(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for chain in self._study.chains.rows(["chain_id", "chain"]):
            found[_fingerprint(chain["chain"])].append(chain["chain_id"])
        return found


def _fingerprint(text: str) -> str:
    return digest(text.split())
