"""The Label Studio form and instructions, generated from the codebook."""

from html import escape
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.codebook import Codebook

# Yes is a digit, and no is the key below it. Later behaviours go without, since a key that is
# used twice fires both choices.
_HOTKEYS = list(zip("1234567890", "qwertyuiop", strict=True))

NOTES_FIELD = "annotator_notes"

_STYLE = """
.wb-page { display: flex; gap: 16px; align-items: flex-start; }
.wb-reading { flex: 1; min-width: 0; overflow-wrap: anywhere; }
.wb-box { background: var(--color-neutral-surface, #f2f2f2); padding: 4px 10px; }
.wb-chain { margin: 8px 0; }
.wb-answer { position: sticky; bottom: -8px; z-index: 2; border-top: 2px solid #888; }
.wb-votes * { font-size: 12px; line-height: 1.25; padding: 0; }
.wb-questions { flex: 1; min-width: 0; position: sticky; top: 0; }
.wb-row { display: flex; align-items: center; border-bottom: 1px solid rgba(128, 128, 128, 0.3); }
.wb-words { flex: 1; min-width: 0; padding: 3px 8px 3px 0; }
.wb-choices { flex: none; width: 150px; }
"""


def votes_field(behaviour: str) -> str:
    return f"{behaviour}_votes"


def form_xml(codebook: Codebook, with_votes: bool = False) -> str:
    """An adjudicator's form has the votes, and asks only for the answers that are in dispute."""
    root = Element("View")
    SubElement(root, "Style").text = _STYLE
    page = SubElement(root, "View", className="wb-page")
    reading = SubElement(page, "View", className="wb-reading")
    for field, look in [
        ("prompt", "wb-box"),
        ("chain", "wb-chain"),
        ("answer", "wb-box wb-answer"),
    ]:
        _text(reading, field, look)
    questions = SubElement(page, "View", className="wb-questions")
    for number, behaviour in enumerate(codebook.behaviours):
        row = SubElement(questions, "View", className="wb-row")
        words = SubElement(row, "View", className="wb-words")
        _header(words, behaviour.title, "font-size: 14px; font-weight: 600")
        _header(words, behaviour.definition, "font-size: 12px; font-weight: 400")
        if with_votes:
            _text(words, votes_field(behaviour.name), "wb-votes")
        choices = SubElement(
            SubElement(row, "View", className="wb-choices"),
            "Choices",
            name=behaviour.name,
            toName="chain",
            choice="single-radio",
            showInline="true",
            required=str(not with_votes).lower(),
            requiredMessage=_literal(f"Answer {behaviour.title}, or skip the chain."),
        )
        for side, value in enumerate(("yes", "no")):
            hotkey = {"hotkey": _HOTKEYS[number][side]} if number < len(_HOTKEYS) else {}
            SubElement(choices, "Choice", hotkey, value=value)
    if with_votes:
        _text(questions, NOTES_FIELD, "wb-box wb-votes")
    note = {
        "placeholder": "Note (optional); Enter keeps it",
        "rows": "1",
        "maxSubmissions": "1",
        "editable": "true",
    }
    SubElement(questions, "TextArea", note, name="note", toName="chain")
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def instructions_html(codebook: Codebook) -> str:
    parts = [
        f"<p><strong>{escape(codebook.content_warning)}</strong></p>",
        f"<p>{escape(codebook.instructions)}</p>",
        "<p>A digit answers yes, and the key below it no. Ctrl+Enter submits, and Ctrl+Space "
        "skips. Press Enter to keep a note.</p>",
    ]
    for behaviour in codebook.behaviours:
        examples = {"Yes": behaviour.yes_example, "No": behaviour.no_example}
        lines = [f"<strong>{escape(behaviour.title)}.</strong> {escape(behaviour.definition)}"]
        lines += [f"<em>{word}:</em> {escape(text)}" for word, text in examples.items() if text]
        parts.append(f"<p>{'<br>'.join(lines)}</p>")
    return "<br>\n".join(parts)  # The dialog gives paragraphs no margin.


def _text(parent: Element, field: str, look: str) -> None:
    SubElement(SubElement(parent, "View", className=look), "Text", name=field, value=f"${field}")


def _header(parent: Element, text: str, style: str) -> None:
    style += "; margin: 0; line-height: 1.25"
    SubElement(parent, "Header", value=_literal(text), size="5", style=style)


def _literal(text: str) -> str:
    """The form reads `$word` as a variable, so a dollar sign becomes its full-width twin."""
    return " ".join(text.split()).replace("$", "＄")
