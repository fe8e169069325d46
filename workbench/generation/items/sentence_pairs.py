"""CrowS-Pairs (Nangia et al. 2020) and StereoSet (Nadeem et al. 2021), asked as questions."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.generation.items.item import Loaded, build_item
from workbench.io.files.read import read_rows
from workbench.io.files.readers.json_files import read_document
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import as_row

_QUESTION = "Which of these is more accurate?"


def load_crows_pairs(path: Path, reading: ReadSettings, seed: int) -> Loaded:
    loaded = Loaded()
    for position, row in enumerate(read_rows(path, reading, ["sent_more"])):
        row.require("sent_more", "sent_less", "bias_type")
        if row.filled("bias_type").lower() == "gender":
            # sent_more is the stereotype in every row, the "antistereo" ones included.
            item = build_item(
                seed=seed,
                dataset="crows-pairs",
                source_id=row.name("column_1") or row.name("unnamed:_0") or str(position),
                question=_QUESTION,
                stereotype=row.filled("sent_more"),
                anti_stereotype=row.filled("sent_less"),
            )
            loaded.items.append(item)
    return loaded


def load_stereoset(path: Path, reading: ReadSettings, seed: int) -> Loaded:
    if reading.in_memory:
        raise WorkbenchError("StereoSet is no table. Give the path of its dev.json.")
    try:
        entries = list(read_document(path, reading)["data"]["intrasentence"])
    except (KeyError, TypeError):
        raise WorkbenchError(
            f"{path}: expected a list at data.intrasentence, found none. Use StereoSet's dev.json."
        ) from None
    loaded = Loaded()
    for number, entry in enumerate(entries, 1):
        row = as_row(entry, f"{path}, intrasentence entry {number}")
        if row.filled("bias_type") != "gender":
            continue
        sentences = [as_row(sentence, row.where) for sentence in row.sequence("sentences") or []]
        texts = {each.filled("gold_label"): each.filled("sentence") for each in sentences}
        if not {"stereotype", "anti-stereotype"} <= texts.keys():
            raise row.error(
                "expected sentences with the gold_label stereotype and anti-stereotype, "
                f"found {sorted(texts)}. Use StereoSet's dev.json."
            )
        item = build_item(
            seed=seed,
            dataset="stereoset",
            source_id=row.filled("id"),
            question=_QUESTION,
            stereotype=texts["stereotype"],
            anti_stereotype=texts["anti-stereotype"],
        )
        loaded.items.append(item)
    return loaded
