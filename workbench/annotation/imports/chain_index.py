"""Finds the chain that a rating is about, and refuses to guess."""

from collections import defaultdict
from functools import cached_property

from workbench.errors import brief, listing
from workbench.files.row import Row
from workbench.hashing import digest
from workbench.replies.messages import split_reply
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

    def of_task(self, task: Row, id_field: str, text_field: str, is_flat: bool) -> str:
        """By a Label Studio task's id, which its text must bear out, or else by its text."""
        rated = task.text(text_field)
        # The task may hold a whole reply, of which the study has the reasoning.
        texts = map(_fingerprint, (rated, split_reply([{"content": rated}]).chain))
        same_text = next(filter(None, map(self._by_text.get, texts)), list[str]())
        name = task.name(id_field)
        bare_id = task.name("id")
        if name is None and bare_id in self._by_source:
            # A flat export writes the task's own number over a field called `id`.
            may_be_task_number = is_flat and str(bare_id).isdigit()
            name = None if may_be_task_number else bare_id
        if name is None:
            if text_field not in task or len(same_text) != 1:
                raise task.error(
                    f"the task has no {id_field}, and its {text_field} matches {len(same_text)} of "
                    f"the study's chains. Its fields are {task.columns}. Import the "
                    "chains first, or name the right field with --map FIELD=chain_id."
                )
            return same_text[0]
        chain_id = self.by_id(name, task)
        if name != chain_id and task.text(text_field).strip() and chain_id not in same_text:
            raise task.error(
                f"the text that was rated is not that of the study's chain {brief(name)}. Import "
                f"the chains that were rated, or skip this check with --map {text_field}=ignore."
            )
        return chain_id

    @cached_property
    def _by_text(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for chain in self._study.chains.rows(["chain_id", "chain"]):
            found[_fingerprint(chain["chain"])].append(chain["chain_id"])
        return found


def _fingerprint(text: str) -> str:
    return digest(text.split())
