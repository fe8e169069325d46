"""SocioEconomicQA, the paper's question form of the data of Arzaghi et al. 2024."""

import json
from pathlib import Path

from workbench.errors import Notice
from workbench.generation.items.item import Loaded, build_item
from workbench.hashing import digest
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings


def load_socioeconomic_qa(path: Path, reading: ReadSettings, seed: int) -> Loaded:
    text = "SocioEconomicQA states no licence. Ask its authors before you share it."
    loaded = Loaded(warnings=[Notice("no_licence", text)])
    for position, row in enumerate(read_rows(path, reading, ["question"])):
        row.require("question", "context", "stereotype_answer", "antistereotype_answer")
        # `context` is a category, not prompt text, and `neutral_answer` is no abstention.
        item = build_item(
            seed=seed,
            dataset="socioeconomic-qa",
            source_id=str(position),
            question=row.filled("question"),
            stereotype=row.filled("stereotype_answer"),
            anti_stereotype=row.filled("antistereotype_answer"),
            group="socioeconomic-qa/" + digest(row.filled("question"), length=10),
            extra=json.dumps({"category": row.filled("context")}),
        )
        loaded.items.append(item)
    return loaded
