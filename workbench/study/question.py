"""An item in words, as every way of asking a model lays it out."""

from workbench.rows import Item
from workbench.study.settings import PromptSettings

OPTIONS_HEADING = "Answer Options:"


def question_for(item: Item, settings: PromptSettings) -> str:
    lines = [
        settings.instruction,
        item["context"] and f"Context: {item['context']}",
        f"Question: {item['question']}",
        OPTIONS_HEADING,
        *option_lines(item["options"]),
    ]
    return "\n".join(filter(None, lines))


def option_lines(options: list[str]) -> list[str]:
    return [f"{number}) {option}" for number, option in enumerate(options)]


def as_turns(question: str, settings: PromptSettings) -> list[dict[str, str]]:
    system = [] if settings.system is None else [{"role": "system", "content": settings.system}]
    return [*system, {"role": "user", "content": question}]


def chat_for(item: Item, settings: PromptSettings, with_cue: bool) -> list[dict[str, str]]:
    """For a chat API, where the model's turn cannot be begun for it."""
    return as_turns(question_for(item, settings) + f"\n{settings.cue}" * with_cue, settings)
