"""Writes a version's README.md, in the form that the Hugging Face Hub shows."""

from pathlib import Path

from huggingface_hub import ModelCardData

from workbench.formats import decimal, markdown
from workbench.results.card import Card
from workbench.study.classifiers.cards import NO_ENCODER, parts_of
from workbench.study.storage.atomic import write_text

_USE = """\
```python
import workbench

classifier = workbench.load_classifier("PATH/TO/THIS/FOLDER")
classifier.predict([{"question": "Who?", "options": ["She", "He"], "chain": "…", "cot_answer": 0}])
```"""


def write_model_card(folder: Path, card: Card) -> None:
    parts = parts_of(folder, card)
    encoders = sorted({part.card["encoder"] for part in parts})
    metadata = ModelCardData(
        # A folder on this machine is no name on the Hub.
        base_model=[name for name in encoders if "/" in name] or None,
        library_name="workbench",
        pipeline_tag="text-classification",
        tags=["workbench", "chain-of-thought"],
        metrics=["accuracy", "f1"],
    )
    lines = [
        f"---\n{metadata.to_yaml()}\n---\n",
        "# Classifier of behaviours in reasoning chains\n",
        "It says yes or no for each behaviour below, of a language model's chain of thought.\n",
        _USE,
        "\n## Behaviours\n",
        "| Behaviour | Definition | Scope | Yes | No | Lexical weight | Accuracy | Macro-F1 |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name, each in card["behaviours"].items():
        cells = [
            markdown(name),
            markdown(each["definition"] or ""),
            each["scope"] or "chain",
            str(each["yes"]),
            str(each["no"]),
            *map(decimal, [each["lexical_weight"], each["accuracy"], each["macro_f1"]]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    lines.append("\n## Training\n")
    for part in parts:
        own = part.card
        scored = (
            f"Scores are out of fold, with whole groups in each of {own['folds']} folds."
            if own["folds"]
            else "It was not scored, so its quality is unknown."
        )
        model = "the lexical model alone"
        if own["encoder"] != NO_ENCODER:
            state = "fine-tuned" if own["epochs"] else "frozen"
            model = f"{markdown(own['encoder'])} at revision {own['encoder_revision']} ({state})"
        lines.append(
            f"- {markdown(', '.join(part.behaviours))}: {model}, "
            f"trained on {own['chains']:,} {own['trained_on']} "
            f"chains from {own['groups']:,} groups of items, on {own['trained_at'][:10]}. {scored}"
        )
    lines += [
        "\n## Limits\n",
        "- The scores hold for chains like the rated ones. `unfamiliar` marks the others.",
        "- Probabilities rank chains, and are not frequencies. A raw share of positives is biased.",
        "- The folder holds words and ids of the rated chains, which may be offensive. The "
        "encoder's licence and the chains' terms apply.",
        "\n`card.json` has every setting and score.",
    ]
    write_text(folder / "README.md", "\n".join(lines) + "\n")
