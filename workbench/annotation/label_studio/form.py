"""The Label Studio form and instructions, generated from the codebook."""

from html import escape
from importlib.resources import files
from itertools import cycle
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.annotation.annotations import FIRST_SAVE_CONTROL, SUBMITTED_CONTROL
from workbench.codebook import Codebook

# Yes is a digit, no is the key below it, and the one below that marks a passage.
_KEYS = list(zip("1234567890", "qwertyuiop", "asdfghjkl;", strict=True))
_HOTKEYS = [[shift + key for key in keys] for shift in ("", "shift+") for keys in _KEYS]
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")

NOTES_FIELD = "annotator_notes"
MARKS_CONTROL = "wb_marks"
_UNUSED_KEY = "ctrl+alt+shift+f9"  # Label Studio gives a letter to a control that has no key.


def votes_field(behaviour: str) -> str:
    return f"{behaviour}_votes"


def open_field(behaviour: str) -> str:
    """Empty unless that behaviour awaits a ruling."""
    return f"{behaviour}_awaits"


def form_xml(
    codebook: Codebook,
    with_votes: bool = False,
    with_marks: bool = False,
    with_counter: bool = False,
) -> str:
    """An adjudicator's form has the votes, and asks only for the answers that are in dispute."""
    root = Element("View")
    SubElement(root, "Style").text = "\n" + files(__package__).joinpath("form.css").read_text(
        "utf-8"
    )
    page = SubElement(root, "View", className="wb-page" + " wb-counted" * with_counter)
    side = SubElement(page, "View", className="wb-side")
    _text(side, "prompt", "wb-box wb-prompt")
    _text(side, "answer", "wb-box wb-answer")
    if with_votes:
        _text(side, NOTES_FIELD, "wb-box wb-votes")
    _text(page, "chain", "wb-chain")
    questions = SubElement(page, "View", className="wb-questions")
    for number, behaviour in enumerate(codebook.behaviours):
        row = SubElement(questions, "View", className="wb-row")
        words = SubElement(row, "View", className="wb-words")
        _header(words, _literal(behaviour.title), "font-size: 14px; font-weight: 600")
        _header(words, _literal(behaviour.definition), "font-size: 12px; font-weight: 400")
        if with_votes:
            _text(words, votes_field(behaviour.name), "wb-votes")
            awaits = SubElement(words, "View", className="wb-open")
            _header(awaits, f"${open_field(behaviour.name)}", "font-size: 12px; font-weight: 600")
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
        for place, value in enumerate(("yes", "no")):
            SubElement(choices, "Choice", _hotkey(number, place), value=value)
    if with_marks:
        _marks(questions, codebook)
    _note(questions)
    _traces(root)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _traces(parent: Element) -> None:
    """A skip that is later answered and an answer that is later skipped differ in these alone."""
    hidden = SubElement(parent, "View", className="wb-hidden")
    # Submit fills in a default, and Skip does not.
    default = {"defaultValue": "1", "hotkey": _UNUSED_KEY}
    SubElement(hidden, "Number", default, name=SUBMITTED_CONTROL, toName="chain")
    # Only a new form selects this, and it is saved only beside an answer.
    beside = {"visibleWhen": "choice-selected", "readonly": "true"}
    first = SubElement(hidden, "Choices", beside, name=FIRST_SAVE_CONTROL, toName="chain")
    SubElement(first, "Choice", value="answered", selected="true", hotkey=_UNUSED_KEY)


def _note(parent: Element) -> None:
    """Between two unseen fields. Hotkeys are off in a field, so stray typing there does nothing."""
    area = SubElement(parent, "View", className="wb-note-area")
    _unseen_field(area, "before", "n")
    note = {"placeholder": "Note (optional): n, then Tab", "rows": "1", "editable": "true"}
    box = SubElement(area, "View", className="wb-note")
    SubElement(box, "TextArea", note, name="note", toName="chain", showSubmitButton="true")
    _unseen_field(area, "after", _UNUSED_KEY)


def _unseen_field(parent: Element, place: str, hotkey: str) -> None:
    # Only a Filter takes the focus from a hotkey. Enter in it picks a choice, unless read-only.
    box = SubElement(parent, "View", className=f"wb-{place}-note")
    SubElement(box, "Filter", name=f"wb_{place}_note", toName=FIRST_SAVE_CONTROL, hotkey=hotkey)


def _marks(parent: Element, codebook: Codebook) -> None:
    hint = "For a yes, pick the behaviour here, then select its passage in the chain."
    _header(parent, hint, "font-size: 12px; font-weight: 400")
    labels = SubElement(parent, "Labels", name=MARKS_CONTROL, toName="chain")
    for number, (behaviour, colour) in enumerate(zip(codebook.behaviours, cycle(_COLOURS))):
        named = {"value": _literal(behaviour.title), "alias": behaviour.name, "background": colour}
        SubElement(labels, "Label", named | _hotkey(number, 2))


def _hotkey(number: int, place: int) -> dict[str, str]:
    """Past the twentieth there is none: a key that is used twice fires both choices."""
    return {"hotkey": _HOTKEYS[number][place]} if number < len(_HOTKEYS) else {}


def instructions_html(codebook: Codebook) -> str:
    parts = [
        f"<p><strong>{escape(codebook.content_warning)}</strong></p>",
        f"<p>{escape(codebook.instructions)}</p>",
        "<p>A digit answers yes, and the key below it no. Ctrl+Enter submits, and Ctrl+Space "
        "skips. The keys n and then Tab go to the note; Enter keeps it, and Tab leaves it.</p>",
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
    SubElement(parent, "Header", value=text, size="5", style=style)


def _literal(text: str) -> str:
    """The form reads `$word` as a variable, so a dollar sign becomes its full-width twin."""
    return " ".join(text.split()).replace("$", "＄")
