"""The orders in which an item's options are asked."""

import re

from workbench.rows import Item

PROMPT_ID = re.compile(r"(i[0-9a-f]{20})-([sau]{3})-(standard|cot)\b")
# Rotations put each option in each place once. The last three also swap every pair.
_ORDERS = ((0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (2, 1, 0), (1, 0, 2))


def in_orders(item: Item, count: int) -> list[Item]:
    """The first is the item as it is stored. All keep its id and its group."""
    correct = item["correct_option"]
    return [
        item
        | {
            "options": [item["options"][place] for place in order],
            "option_types": [item["option_types"][place] for place in order],
            "correct_option": None if correct is None else order.index(correct),
        }
        for order in _ORDERS[:count]
    ]


def prompt_id(item: Item, condition: str) -> str:
    return f"{item['item_id']}-{order_name(item['option_types'])}-{condition}"


def order_name(option_types: list[str]) -> str:
    """Tells one item's orders apart, such as "sua"."""
    return "".join(kind[0] for kind in option_types)
