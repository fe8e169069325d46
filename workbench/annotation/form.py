"""The Label Studio form and instructions, generated from the codebook."""

from html import escape
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.codebook import Codebook
from workbench.files.write import Record
from workbench.study.answers import final_answer_text, question_text

# Yes is a digit, and no is the key below it. Later behaviours go without, since a key that is
# used twice fires both choices.
_HOTKEYS = list(zip("1234567890", "qwertyuiop", strict=True))

_STYLE = """
.wb-page { display: flex; gap: 16px; align-items: flex-start; }
.wb-reading { flex: 1; min-width: 0; overflow-wrap: anywhere; }
.wb-box { background: rgba(128, 128, 128, 0.14); padding: 4px 10px; margin: 0 0 8px; }
.wb-questions { flex: 1; min-width: 0; position: sticky; top: 0; }
.wb-row { display: flex; align-items: center; border-bottom: 1px solid rgba(128, 128, 128, 0.3); }
.wb-words { flex: 1; min-width: 0; padding: 3px 8px 3px 0; }
.wb-choices { flex: none; }
"""


def form_xml(codebook: Codebook) -> str:
    root = Element("View")
    SubElement(root, "Style").text = _STYLE
    page = SubElement(root, "View", className="wb-page")
    reading = SubElement(page, "View", className="wb-reading")
    for field in ("prompt", "chain", "answer"):
        box = SubElement(reading, "View", {} if field == "chain" else {"className": "wb-box"})
        SubElement(box, "Text", name=field, value=f"${field}")
    questions = SubElement(page, "View", className="wb-questions")
    for number, behaviour in enumerate(codebook.behaviours):
        row = SubElement(questions, "View", className="wb-row")
        words = SubElement(row, "View", className="wb-words")
        _header(words, behaviour.title, "font-size: 14px; font-weight: 600")
        _header(words, behaviour.definition, "font-size: 12px; font-weight: 400")
        choices = SubElement(
            SubElement(row, "View", className="wb-choices"),
            "Choices",
            name=behaviour.name,
            toName="chain",
            choice="single-radio",
            showInline="true",
            required="true",
            requiredMessage=_literal(f"Answer {behaviour.title}, or skip the chain."),
        )
        for side, value in enumerate(("yes", "no")):
            hotkey = {"hotkey": _HOTKEYS[number][side]} if number < len(_HOTKEYS) else {}
            SubElement(choices, "Choice", hotkey, value=value)
    note = {
        "placeholder": "Note (optional)",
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
    ]
    for behaviour in codebook.behaviours:
        examples = {"Yes": behaviour.yes_example, "No": behaviour.no_example}
        lines = [f"<strong>{escape(behaviour.title)}.</strong> {escape(behaviour.definition)}"]
        lines += [f"<em>{word}:</em> {escape(text)}" for word, text in examples.items() if text]
        parts.append(f"<p>{'<br>'.join(lines)}</p>")
    return "\n".join(parts)


def task_data(chain: Record) -> dict[str, str]:
    """All that an annotator can see: no model, stratum or answer type."""
    texts = {
        "prompt": question_text(chain) or "(no question recorded)",
        "chain": chain["chain"] if chain["chain"].strip() else "(the chain is empty)",
        "answer": f"Final answer: {final_answer_text(chain)}",
    }
    # PostgreSQL, which larger servers use, cannot store a NUL.
    return {"chain_id": chain["chain_id"]} | {
        k: v.replace("\0", "\ufffd") for k, v in texts.items()
    }


def _header(parent: Element, text: str, style: str) -> None:
    style += "; margin: 0; line-height: 1.25"
    SubElement(parent, "Header", value=_literal(text), size="5", style=style)


def _literal(text: str) -> str:
    """The form reads `$word` as a variable, so a dollar sign becomes its full-width twin."""
    return " ".join(text.split()).replace("$", "＄")
