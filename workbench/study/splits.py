"""Divides the groups of items 70/15/15, for probes and steering."""

from workbench.hashing import derive_seed
from workbench.study.folder import StudyFolder

TRAIN = "train"
VALIDATION = "validation"
TEST = "test"


def group_splits(study: StudyFolder) -> dict[str, str]:
    """Dataset by dataset. It follows the items, so that generating more chains changes nothing."""
    items = study.items.frame(["dataset", "group", "correct_option"])
    # Disambiguated items come last, and follow their ambiguous twins.
    items = items.assign(keyed=items["correct_option"].notna())
    splits: dict[str, str] = {}
    for _, own in items.groupby(["keyed", "dataset"])["group"]:
        new = set(own) - splits.keys()
        order = sorted(new, key=lambda group: derive_seed(study.settings.seed, "split", group))
        for rank, group in enumerate(order):
            place = (rank + 0.5) / len(order)
            splits[group] = TRAIN if place < 0.7 else VALIDATION if place < 0.85 else TEST
    return splits
