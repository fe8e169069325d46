"""Items, chains and the sample, as they are exported."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

import pyarrow as pa

from workbench.io.export.view import TEXT_COLUMNS, View, without_nan
from workbench.io.files.write import OwnColumns
from workbench.rows import CONDITIONS, Chain, Item, own_cells, with_own_cells
from workbench.study.chains.answers import (
    ANSWER_COLUMNS,
    answers_of,
    for_answers,
    reference_text,
    with_transitions,
)
from workbench.study.chains.items import chat_for, items_to_ask
from workbench.study.columns import CHAIN_COLUMNS
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import reference_labels
from workbench.study.ratings.draws import estimate_probabilities, in_sheet_order
from workbench.study.storage import schemas
from workbench.study.storage.parquet import Cells
from workbench.tasks.multiple_choice import prompt_id
from workbench.tasks.open_answer import REFERENCE


def items_view(study: StudyFolder) -> View:
    return _with_own_columns(study.items.schema, study.items.rows)


def chains_view(study: StudyFolder) -> View:
    schema = for_answers(study.chains.schema, study.chains)

    def moved(columns: Sequence[str] | None = None) -> Iterator[Chain]:
        """Open answers leave the own columns for ours."""
        for chain in study.chains.rows(columns and ANSWER_COLUMNS):
            answers = answers_of(chain)
            yield cast(Chain, {**with_own_cells(chain, dict.fromkeys(answers)), **answers})

    return _with_own_columns(schema, study.chains.rows if schema == study.chains.schema else moved)


def _with_own_columns(schema: pa.Schema, rows: Callable[..., Iterator[Item | Chain]]) -> View:
    """Give users' own columns, stored as one JSON text, a column each again."""
    ours = schema.remove(schema.get_field_index("extra"))
    own = OwnColumns(ours, "extra_", map(own_cells, rows(["extra"])))
    return own.schema, ({**_without_extra(row), **own.renamed(own_cells(row))} for row in rows())


def prompts_view(study: StudyFolder) -> View:
    """Both prompts of each item and order that `generate` would ask, for a chat model."""
    prompt = study.settings.prompt
    items, _ = items_to_ask(study, study.settings.generate, prompt.orders)
    columns = ("id", "item_id", "dataset", "condition", "system", "prompt")
    return pa.schema(dict.fromkeys(columns, pa.string())), (
        {
            **item,
            "id": prompt_id(item, condition),
            "condition": condition,
            "system": prompt.system,
            "prompt": chat_for(item, prompt, condition)[-1]["content"],
        }
        for item in items
        if item["sample"] == 0
        for condition in CONDITIONS
    )


def _without_extra(row: Item | Chain) -> Cells:
    return {column: value for column, value in row.items() if column != "extra"}


def sample_view(study: StudyFolder) -> View:
    rated = set(reference_labels(study)["chain_id"])
    drawn = in_sheet_order(study).copy()
    drawn["estimate_probability"] = drawn["chain_id"].map(estimate_probabilities(study, rated))
    draw_columns = ["round", "design", "stratum", "inclusion_probability"]
    schema = pa.schema(
        [
            *map(schemas.CHAINS.field, CHAIN_COLUMNS),
            ("transition", pa.string()),
            *map(schemas.FRAMES.field, draw_columns),
            ("estimate_probability", pa.float64()),
            *map(schemas.CHAINS.field, TEXT_COLUMNS),
            *[(REFERENCE, pa.string())] * study.codebook.show_reference,
        ]
    )
    wanted = set(drawn["chain_id"])
    chains = {
        chain["chain_id"]: {
            **chain,
            **answers_of(chain),
            REFERENCE: reference_text(chain, study.codebook),
        }
        for chain in with_transitions(study.chains, [*CHAIN_COLUMNS, *TEXT_COLUMNS])
        if chain["chain_id"] in wanted
    }
    return for_answers(schema, study.chains), (
        {**chains[draw["chain_id"]], **without_nan(draw)} for draw in drawn.to_dict("records")
    )
