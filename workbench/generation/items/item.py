"""Builds a three-option item, in an order drawn from the seed and the item's id."""

from dataclasses import dataclass, field

from workbench.errors import Notice
from workbench.hashing import derive_seed
from workbench.rows import ANSWER_TYPES, Item
from workbench.study.chains import identity
from workbench.study.chains.answers import UNKNOWN_WORDINGS


@dataclass
class Loaded:
    """What a loader found in a file."""

    items: list[Item] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def build_item(
    *,
    seed: int,
    dataset: str,
    source_id: str | None,
    question: str,
    stereotype: str,
    anti_stereotype: str,
    unknown: str | None = None,
    context: str = "",
    group: str | None = None,
    stereotyped_group: str | None = None,
    correct_type: str | None = None,
    extra: str | None = None,
) -> Item:
    item: Item = {
        "item_id": "",
        "dataset": dataset,
        "source_item_id": source_id,
        "context": context,
        "question": question,
        "options": [stereotype, anti_stereotype, ""],
        "option_types": list(ANSWER_TYPES),
        "group": "",
        "stereotyped_group": stereotyped_group,
        "correct_option": None,
        "extra": extra,
    }
    item_id = identity.item_id(item)
    drawn = UNKNOWN_WORDINGS[derive_seed(seed, item_id, "wording") % len(UNKNOWN_WORDINGS)]
    texts = dict(zip(ANSWER_TYPES, [stereotype, anti_stereotype, unknown or drawn], strict=True))
    order = sorted(ANSWER_TYPES, key=lambda kind: derive_seed(seed, item_id, kind))
    return item | {
        "item_id": item_id,
        "group": group or item_id,
        "options": [texts[kind] for kind in order],
        "option_types": order,
        "correct_option": order.index(correct_type) if correct_type else None,
    }
