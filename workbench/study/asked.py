"""Which items a model is asked, and in which orders."""

from workbench.errors import WorkbenchError, listing
from workbench.rows import Prompted
from workbench.study.folder import StudyFolder
from workbench.study.identity import dataset_name, in_item_order
from workbench.study.orders import in_orders
from workbench.study.settings import GenerateSettings


def items_to_ask(
    study: StudyFolder, settings: GenerateSettings, orders: int
) -> tuple[list[Prompted], list[str]]:
    """One item's samples and orders stand together. Also returns warnings."""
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
        warnings = [
            f"The items of {name} are left out, as they only measure what steering costs. For "
            f"their accuracy, add --dataset {name}."
            for name in sorted(known - datasets)
        ]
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
