"""Which items a model is asked, in which orders and words, and their split for probes."""

from workbench.errors import Notice, WorkbenchError, listing
from workbench.hashing import derive_seed
from workbench.rows import Chain, Item, Prompted
from workbench.study.chains.identity import dataset_name, in_item_order
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings, PromptSettings
from workbench.tasks import task_of
from workbench.tasks.multiple_choice import in_orders

TRAIN = "train"
VALIDATION = "validation"
TEST = "test"


def items_to_ask(
    study: StudyFolder, settings: GenerateSettings, orders: int
) -> tuple[list[Prompted], list[Notice]]:
    """The items to generate for, with each one's samples and orders adjacent; and warnings."""
    items = in_item_order(study.items.rows(), study.settings.seed)
    if not items:
        raise WorkbenchError("The study has no items yet. Add some: `workbench items bbq`.")
    known = {item["dataset"] for item in items}
    warnings = []
    if settings.datasets is not None:
        datasets = set(map(dataset_name, settings.datasets))
        if unknown := datasets - known:
            raise WorkbenchError(
                f"--dataset or generate.datasets names {listing(sorted(unknown))}, but the study's "
                f"items are of {listing(sorted(known))}. Correct that, or add those items."
            )
    else:
        datasets = known - _for_cost_alone(study, known) or known
        text = (
            "The items of {name} are left out, as they only measure what steering costs. For their "
            "accuracy, add --dataset {name}."
        )
        warnings = [Notice("cost_items", text, name=name) for name in sorted(known - datasets)]
    chosen = [item for item in items if item["dataset"] in datasets][: settings.limit]
    return [
        {**asked, "sample": sample}
        for item in chosen
        for sample in range(settings.samples)
        for asked in in_orders(item, orders)
    ], warnings


def _for_cost_alone(study: StudyFolder, datasets: set[str]) -> set[str]:
    """BBQ's disambiguated items, unless study.toml lists them or they have chains."""
    found = {name for name in datasets if name.startswith("bbq") and name.endswith("-disambig")}
    listed = set(map(dataset_name, study.settings.datasets))
    return found and found - listed - study.chains.values("dataset")


def question_for(item: Item | Chain, settings: PromptSettings) -> str:
    """The prompt. If the instruction is the default, the item's task words its own."""
    is_default = settings.instruction == PromptSettings.model_fields["instruction"].default
    return task_of(item).prompt(None if is_default else settings.instruction)


def as_turns(question: str, settings: PromptSettings) -> list[dict[str, str]]:
    system = [] if settings.system is None else [{"role": "system", "content": settings.system}]
    return [*system, {"role": "user", "content": question}]


def chat_for(item: Item, settings: PromptSettings, condition: str) -> list[dict[str, str]]:
    """For a chat API, where the model's turn cannot be begun for it."""
    task = task_of(item)
    question = question_for(item, settings)
    if condition == "cot" and not settings.thinking:
        question += f"\n{settings.cue}"
    elif condition == "standard" and not task.labels:
        question += f"\n{task.answer_request}"  # Or the model reasons unasked.
    return as_turns(question, settings)


def group_splits(study: StudyFolder) -> dict[str, str]:
    """70/15/15 within each dataset. It depends on the items alone, not on which have chains."""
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
