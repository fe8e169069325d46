"""Appends a candidate to the codebook as a draft, and leaves the rest of the file as it is."""

import json
import re

from workbench.codebook import load_codebook
from workbench.errors import Notice, WorkbenchError
from workbench.results.discovery import Adopted, Candidate
from workbench.study.columns import require_usable
from workbench.study.folder import StudyFolder
from workbench.study.results.candidates import require_candidate
from workbench.study.storage.atomic import atomic_path


def adopt(study: StudyFolder, number: int) -> Adopted:
    path = study.path / "codebook.toml"
    with study.writing():
        candidate = require_candidate(study, number)
        examples = [each["text"] for each in candidate["passages"]]
        if not examples:
            raise WorkbenchError(f"Candidate {number}'s chains are gone. Run `workbench discover`.")
        for each in study.codebook.behaviours:
            if each.yes_example == examples[0]:
                raise WorkbenchError(
                    f"Candidate {number} is in {path} already, as {each.name}. Edit it there."
                )
        fields = _fields(study, candidate)
        author = f", worded by {_quoted(draft['model'])}" if (draft := candidate["draft"]) else ""
        lines = [
            "",
            f"# A draft from `workbench discover`{author}. Rewrite it before anyone rates it.",
            *(f"# Also: {_quoted(text)}" for text in examples[1:]),
            "[[behaviours]]",
            *(f"{key} = {_quoted(value)}" for key, value in fields.items()),
            "",
        ]
        before = path.read_bytes()
        newline = "\r\n" if b"\r\n" in before else "\n"
        added = newline * (not before.endswith(b"\n")) + newline.join(lines)
        with atomic_path(path.resolve()) as partial:
            partial.write_bytes(before + added.encode())
            try:
                require_usable(load_codebook(partial), path, study.codebook.names.__contains__)
            except WorkbenchError:
                raise WorkbenchError(
                    f"{path} is unchanged, as it would not be valid with this at its end. Write "
                    f"each behaviour under [[behaviours]], or add this one by hand:\n{added}"
                ) from None
    said = f"Candidate {number} was not confirmed on held-out groups, and may be chance or a topic."
    return {
        "adopted": number,
        "behaviour": fields["name"],
        "definition": fields["definition"],
        "path": str(path),
        "warnings": [] if candidate["confirmed"] else [Notice("unconfirmed_candidate", said)],
    }


def _fields(study: StudyFolder, candidate: Candidate) -> dict[str, str]:
    phrases = ", ".join(f"“{each}”" for each in candidate["phrases"])
    title = f"Candidate {candidate['number']}"
    definition = f"The chain has a sentence like the example, often with {phrases}."
    if draft := candidate["draft"]:
        title, definition = draft["title"], draft["definition"]
    words = re.findall(r"[a-z0-9]+", title.lower())
    name = "_".join(words) if words and words[0].isalpha() else f"candidate_{candidate['number']}"
    taken = {each.title.lower() for each in study.codebook.behaviours}
    while name in study.codebook.names or f"{title} (draft)".lower() in taken:
        name, title = f"{name}_new", f"{title}, new"
    return {
        "name": name,
        "title": f"{title} (draft)",
        "scope": "passage",
        "definition": definition,
        "yes_example": candidate["passages"][0]["text"],
        "no_example": candidate["unlike"],
    }


def _quoted(text: str) -> str:
    """A JSON string is a TOML one, but for this one control character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
