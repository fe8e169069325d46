"""Takes people's names, e-mail addresses and local paths out of what a study has stored."""

import re
from collections import defaultdict
from typing import Any

from workbench.hashing import digest
from workbench.rows import own_cells
from workbench.study.chains.answers import FINAL_RESPONSE, HIDDEN_REASONING
from workbench.study.chains.identity import CONTENT_ID, READ_FROM
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import HUMAN, SKIPPED, STUDIO_SOURCE, rater_name
from workbench.study.ratings.judge_versions import JUDGE_SOURCE
from workbench.study.ratings.team import load_team
from workbench.study.storage.shards import rows_of, shards_in
from workbench.tasks.open_answer import GIVEN_VERDICTS, STORED_CELLS

EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+@(?:[\w-]+\.)+[^\W\d_]{2,}")
_FOLDER = re.compile(
    r"""(?: (?<![^\s"'(=,]) | (?<=file://) )
    (?: /[^\W\d][\w.@-]*/ | (?:~|\.\.|[A-Za-z]:)[\\/] | \\\\[\w.-]+\\ )  # Its root.
    (?: [^\s\\/"][^\n\\/"]*[\\/] )*""",
    re.VERBOSE,
)
_POOL = re.compile(r"(.*?)( \(unnamed \d+\))?", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]+")
_PRIVATE_WORDS = re.compile(
    r"(annotator|rater|coder|worker|reviewer|username|e?mail|note|comment|remark|password|passwd"
    r"|secret|apikey|credential)s?"
)
_OURS = {
    *STORED_CELLS,
    *GIVEN_VERDICTS.values(),
    FINAL_RESPONSE,
    HIDDEN_REASONING,
    CONTENT_ID,
    READ_FROM,
    "standard_answer_from",
    "standard_response",
}
"""Own columns that figures are computed from, or that are part of a model's reply."""


class Anonymiser:
    """Gives equal values equal stand-ins and different ones different, so figures stay the same."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        # Withdrawn rows too, since an own column may still name their raters.
        columns = ["annotator", "kind", "note"]
        rated = {tuple(r.values()) for r in rows_of(shards_in(study.ratings.path), columns)}
        models = {rater_name(name) for name, kind, _ in rated if kind != HUMAN}
        people = {name for name, kind, _ in rated if kind == HUMAN or EMAIL.search(name)}
        people |= {rater_name(name) for name in study.evidence.values("annotator")} - models
        people |= {*study.skips.values("annotator"), *load_team(study).annotators}
        notes = {note for *_, note in rated} | study.skips.values("note")
        # The order tells nothing of the names, since the salt stays behind.
        salt = [str(study.path.resolve()), *(s.entry["id"] for s in study.history.steps[:1])]
        pools = sorted({_pool(name)[0] for name in people}, key=lambda name: digest(salt, name))
        self._raters = {name: f"rater-{number}" for number, name in enumerate(pools, 1)}
        self._numbers = defaultdict[str, dict[str, int]](dict)
        # Shorter ones, such as a rater “A” or a note “no”, are likelier to be equal by chance.
        names = {each.partition("@")[0].casefold() for each in pools}
        self._names = {name for name in names if len(name) > 2 and not name.isdigit()}
        self._notes = {note.strip() for note in notes if note and len(note.strip()) > 8}

    def rater(self, name: str) -> str:
        """A model keeps its name, by which `--judge` finds it."""
        pool, vote = _pool(name)
        return self._raters[pool] + vote if pool in self._raters else self.text(name)

    def source(self, source: str) -> str:
        """A file's or an annotation's hash would let someone check a guess at its author."""
        if source.startswith(JUDGE_SOURCE):
            return self.text(source)
        kind = STUDIO_SOURCE if source.startswith(STUDIO_SOURCE) else "file "
        number = self.number(kind, source.removesuffix(SKIPPED))
        return f"{kind}{number}{SKIPPED * source.endswith(SKIPPED)}"

    def text(self, text: str) -> str:
        def address(found: re.Match[str]) -> str:
            return self._raters.get(found[0]) or f"address-{self.number('address', found[0])}"

        text = _FOLDER.sub(lambda found: f"folder-{self.number('folder', found[0])}/", text)
        return EMAIL.sub(address, text)

    def document(self, value: Any) -> Any:
        """Every key and text of a JSON document."""
        if isinstance(value, dict):
            return {self.text(key): self.document(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.document, value))
        return self.text(value) if isinstance(value, str) else value

    def number(self, kind: str, value: str) -> int:
        return self._numbers[kind].setdefault(value, len(self._numbers[kind]) + 1)

    def own_columns(self) -> dict[str, bool]:
        """Whether each may be published. A sheet's raters and notes often came in as such."""
        found: dict[str, bool] = {}
        study = self._study
        for shard in [*study.items.shards(), *study.chains.shards(), *study.chains.added.shards()]:
            for row in rows_of([shard], ["extra"]):
                for name, cell in own_cells(row).items():
                    if name not in found and name not in _OURS:
                        found[name] = not self._is_private_heading(name)
                    if found.get(name) and self._is_private(cell):
                        found[name] = False
        return found

    def _is_private(self, value: object) -> bool:
        if isinstance(value, dict):
            return any(self._is_private_heading(k) or self._is_private(v) for k, v in value.items())
        if isinstance(value, list):
            return any(map(self._is_private, value))
        if not isinstance(value, str):
            return False
        is_known = value.strip() in self._notes or rater_name(value).casefold() in self._names
        return is_known or bool(EMAIL.search(value) or _FOLDER.search(value))

    def _is_private_heading(self, heading: str) -> bool:
        words = _WORD.findall(re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
        words += ["".join(words), " ".join(words[:2]), " ".join(words[-2:])]
        return self._is_private(heading) or any(
            _PRIVATE_WORDS.fullmatch(word) or word in self._names for word in words
        )


def _pool(name: str) -> tuple[str, str]:
    """A rater's name, and what marks it as standing for one of several unnamed votes."""
    match = _POOL.fullmatch(rater_name(name))
    assert match
    return match[1], match[2] or ""
