"""The last discovery: its candidates and their passages, in one file so that they stay a pair."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.errors import Notice, WorkbenchError
from workbench.hashing import digest
from workbench.results.discovery import Candidate, Discovered
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import atomic_path
from workbench.study.storage.parquet import write_parquet
from workbench.study.storage.shards import open_shard

PASSAGES = pa.schema(
    {"candidate": pa.int32(), "chain_id": pa.string(), "start": pa.int32(), "end": pa.int32()}
)


def save_discovery(study: StudyFolder, result: Discovered, passages: pd.DataFrame) -> None:
    """Needs the study's lock."""
    footer = {"result": json.dumps(result), "corpus": digest(sorted(_chain_ids(study)))}
    rows = (row._asdict() for row in passages.itertuples(index=False))
    with atomic_path(_path(study)) as partial:
        write_parquet(partial, PASSAGES, rows, lambda _: footer)


def last_discovery(study: StudyFolder) -> Discovered | None:
    """It quotes no chain that has been withdrawn since."""
    if not _path(study).exists():
        return None
    with open_shard(_path(study)) as file:
        footer = file.metadata.metadata
    result: Discovered = json.loads(footer[b"result"])
    result["warnings"] = [Notice("stored", each) for each in result["warnings"]]
    present = _chain_ids(study)
    if footer[b"corpus"].decode() != digest(sorted(present)):
        said = "The chains have changed since the candidates were found. Run `workbench discover`."
        result["warnings"].append(Notice("stale_candidates", said))
        for each in result["candidates"]:
            each["passages"] = [one for one in each["passages"] if one["chain_id"] in present]
    return result


def require_discovery(study: StudyFolder) -> Discovered:
    if not (result := last_discovery(study)):
        raise WorkbenchError("There are no candidates yet. Run `workbench discover` first.")
    return result


def require_candidate(study: StudyFolder, number: int) -> Candidate:
    candidates = require_discovery(study)["candidates"]
    if not 1 <= number <= len(candidates):
        raise WorkbenchError(
            f"There is no candidate {number}: the last `workbench discover` found "
            f"{len(candidates)}. Use one of the numbers that it printed."
        )
    return candidates[number - 1]


def candidate_passages(study: StudyFolder) -> pd.DataFrame:
    """In the columns of `PASSAGES`. There are none before the first discovery."""
    if not _path(study).exists():
        return PASSAGES.empty_table().to_pandas()
    with open_shard(_path(study)) as file:
        passages = file.read().to_pandas()
    return passages[passages["chain_id"].isin(_chain_ids(study))]


def _chain_ids(study: StudyFolder) -> set[str]:
    return study.chains.values("chain_id")


def _path(study: StudyFolder) -> Path:
    return study.path / "results" / "discover.parquet"
