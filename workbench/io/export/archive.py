"""The study for publishing: what its figures rest on, and nothing private.

Only what is named here goes in, so a file or a cache that a later stage adds stays out.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tomlkit
from safetensors import safe_open
from safetensors.numpy import load_file, save

from workbench.errors import Notice, WorkbenchError, listing
from workbench.io.export.anonymous import EMAIL, Anonymiser
from workbench.io.outputs import require_harmless
from workbench.results.study import Exported
from workbench.rows import Entry
from workbench.study.chains.answers import REFUSED
from workbench.study.chains.runs import run_names
from workbench.study.classifiers import cards
from workbench.study.corpus.stale import is_stale, stale_results
from workbench.study.folder import StudyFolder
from workbench.study.history import FOOTER_KEY, Step
from workbench.study.ratings import current
from workbench.study.ratings.draws import rated_before_drawn
from workbench.study.ratings.team import Annotator, Team, load_team
from workbench.study.ratings.verdicts import GIVEN, REPLIED
from workbench.study.results import saved
from workbench.study.results.candidates import last_discovery
from workbench.study.results.comparisons import asked_comparisons
from workbench.study.storage.atomic import atomic_path, read_json
from workbench.study.storage.shards import batches_of, open_shard
from workbench.study.table import Table
from workbench.tomlfile import read_toml

_MARK = b"A workbench study. Unzip it, and give its folder to --study."
_TEXTS = {"context", "question", "chain"}
_UNCHANGED = {*_TEXTS, "chain_id", "item_id", "continuation", "quotation", "answer"}
"""Ids, and the research data, which spans and token ids refer to."""
_CLASSIFIER_FILES = {".json", ".safetensors", ".parquet", ".txt", ".model", ".jinja", ".md"}
_WARNINGS = {
    "private_columns": "Left out, since they may name people or hold notes or paths: your columns "
    "{names}.",
    "public_columns": "Your columns {names} are in it as they are. Read them before you publish.",
    "stale_results": "What {names} found is stale, and is left out. Run that again to publish it.",
    "addresses": "{count:,} [question or chain has|questions or chains have] an e-mail address in "
    "[its|their] own text, which is never changed.",
}


def write_archive(study: StudyFolder, path: Path) -> Exported:
    if path.suffix.lower() != ".zip":
        raise WorkbenchError(f"Expected a name that ends in .zip, found {path}.")
    require_harmless(path, None)
    if path.exists() and not _is_archive(path):
        raise WorkbenchError(
            f"{path} is not a file that this command wrote. Choose another name, or delete it."
        )
    study.require_chains()
    with study.writing():
        if (card := cards.current_card(study)) and is_stale(study, card):
            raise WorkbenchError(
                f"Classifier {card['version']} learnt from rows that have since been withdrawn, "
                "and still holds them. Run `workbench train` and `workbench label` first."
            )
        with atomic_path(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as file:
            file.comment = _MARK
            archive = _Archive(study, file)
            rows = archive.write()
    return {"table": "archive", "path": str(path), "rows": rows, "warnings": archive.warnings()}


def _is_archive(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as file:
        return file.comment == _MARK


class _Archive:
    def __init__(self, study: StudyFolder, file: ZipFile) -> None:
        self._study = study
        self._file = file
        self._hide = Anonymiser(study)
        self._own = self._hide.own_columns()
        self._private = {name for name, is_public in self._own.items() if not is_public}
        self._ratings = _ratings_that_count(study)
        self._stale = stale_results(study)
        self._with_addresses = 0

    def write(self) -> int:
        """Returns the number of rows in its tables."""
        study = self._study
        settings = self._hide.document(read_toml(study.path / "study.toml"))
        self._file.writestr("study.toml", tomlkit.dumps(settings))
        self._file.writestr("codebook.toml", tomlkit.dumps(read_toml(study.path / "codebook.toml")))
        runs = study.chains.values("run")
        names = {run: name for run, name in run_names(study.path).items() if run in runs}
        self._json("run-names.json", names)
        self._json("label-studio.json", asdict(self._team()))
        self._results()
        versions = self._classifiers()
        return sum(self._table(table, kept) for table, kept in self._tables(versions))

    def warnings(self) -> list[Notice]:
        public = sorted(self._own.keys() - self._private)
        found = {
            "private_columns": sorted(self._private),
            "public_columns": public,
            "stale_results": self._stale,
        }
        warnings = [
            Notice(code, _WARNINGS[code], names=listing(names, 100))
            for code, names in found.items()
            if names
        ]
        if count := self._with_addresses:
            warnings.append(Notice("addresses", _WARNINGS["addresses"], count=count))
        return warnings

    def _tables(self, versions: list[str]) -> Iterator[tuple[Table, np.ndarray | None]]:
        """Each with a mask over its current rows, unless all of them go in."""
        study = self._study
        whole: list[Table] = [study.items, study.runs, study.chains, study.chains.added]
        whole += [study.frames, study.skips, study.attention, study.interventions]
        yield from ((table, None) for table in whole)
        for labels in (study.labels, study.label_notes, study.held_out):
            yield labels, labels.frame(["classifier"])["classifier"].isin(versions).to_numpy()
        yield study.ratings, np.isin(np.arange(study.ratings.count()), self._ratings.index)
        spans = study.evidence.frame()
        last = spans.groupby([*current.EVIDENCE_KEY, "version"])["marked_at"].transform("max")
        yield (
            study.evidence,
            np.array((spans["marked_at"] == last) & (spans["end"] > spans["start"])),
        )
        verdicts = study.verdicts.frame([*current.EVIDENCE_KEY, "status"])
        rated = pd.MultiIndex.from_frame(self._ratings[current.EVIDENCE_KEY])
        counts = pd.MultiIndex.from_frame(verdicts[current.EVIDENCE_KEY]).isin(rated)
        raters = set(self._ratings["annotator"])
        replied = verdicts["status"].isin(REPLIED) & verdicts["annotator"].isin(raters)
        yield study.verdicts, np.array(replied & (counts | (verdicts["status"] != GIVEN)))
        notes = study.provenance.frame()
        is_judge = (notes["kind"] == "judge") & notes["name"].isin(raters)
        yield study.provenance, np.array(notes["kind"].isin(["run", REFUSED]) | is_judge)

    def _table(self, table: Table, kept: np.ndarray | None) -> int:
        """Shard by shard, since the order of draws and ratings bears on the estimates."""
        history = self._study.history
        steps = {step.shard: step for step in history.steps}
        read = written = 0
        for shard in table.shards():
            count = 0
            with self._writer(shard, table.schema) as writer:
                for batch in batches_of([shard], None):
                    if "chain_id" in batch.schema.names and table is not self._study.chains:
                        gone = pc.is_in(batch["chain_id"], history.left_out(shard))
                        batch = batch.filter(pc.invert(gone))
                    start, read = read, read + len(batch)
                    batch = batch if kept is None else batch.filter(pa.array(kept[start:read]))
                    writer.write_batch(self._hidden(batch, steps.get(shard)))
                    count += len(batch)
                if shard in steps:
                    entry = self._entry(steps[shard], count)
                    writer.add_key_value_metadata({FOOTER_KEY: json.dumps(entry)})
            written += count
        return written

    def _hidden(self, batch: pa.RecordBatch, step: Step | None) -> pa.RecordBatch:
        hide = self._hide
        changes: dict[str, Callable[[str], str | None]] = {
            "annotator": hide.rater,
            "queue": hide.rater,
            "source": hide.source,
            "note": lambda _: None,
            "extra": self._own_cells,
            "settings": self._within_json,
            "details": self._within_json,
        }
        if step and (step.entry["options"] or {}).get("by") in self._private:
            changes["stratum"] = lambda name: f"stratum {hide.number('stratum', name)}"
        for place, field in enumerate(batch.schema):
            if field.name in _TEXTS:
                texts = (text for text in batch[place].to_pylist() if text and "@" in text)
                self._with_addresses += sum(bool(EMAIL.search(text)) for text in texts)
            if field.type == pa.string() and field.name not in _UNCHANGED:
                cells = batch[place].dictionary_encode()
                change = changes.get(field.name, hide.text)
                words = pa.array(map(change, cells.dictionary.to_pylist()), pa.string())
                batch = batch.set_column(place, field, words.take(cells.indices))
        return batch

    def _own_cells(self, extra: str) -> str | None:
        kept = {name: cell for name, cell in json.loads(extra).items() if name not in self._private}
        return json.dumps(kept, sort_keys=True, ensure_ascii=False) if kept else None

    def _within_json(self, text: str) -> str:
        hidden = self._hide.document(value := json.loads(text))
        return text if hidden == value else json.dumps(hidden)

    def _entry(self, step: Step, count: int) -> Entry:
        """Files' names and hashes, servers and options could all point to a person."""
        is_draw = step.table == "frames"
        options = step.entry["options"]
        if options is not None:
            options = {k: v for k, v in options.items() if is_draw and k != "declare"}
            options |= {"by": "a private column"} if options.get("by") in self._private else {}
        entry: Entry = {
            "id": str(step.number),
            "sequence": step.number,
            "command": step.entry["command"],
            "at": step.entry["at"],
            "files": [],
            "options": self._hide.document(options),
            "added": step.entry["added"] if is_draw else count,
            "withdraws": [],
        }
        if is_draw and step == self._study.history.current("frames")[0]:
            rated = set(zip(self._ratings["chain_id"], self._ratings["annotator"], strict=True))
            early = rated_before_drawn(self._study) & rated
            entry["rated_before"] = sorted((c, self._hide.rater(name)) for c, name in early)
        return entry

    def _team(self) -> Team:
        """The queues, whose order says which chains the raters have reached."""
        team, rater = load_team(self._study), self._hide.rater
        rounds, chains = self._study.frames.values("round"), self._study.chains.values("chain_id")
        plans = []
        for plan in (each for each in team.plans if each.round in rounds):
            queues = {
                rater(name): [c for c in own if c in chains] for name, own in plan.chains.items()
            }
            plans.append(replace(plan, chains=dict(sorted(queues.items()))))
        kinds = sorted((rater(name), each.kind) for name, each in team.annotators.items())
        projects = [
            replace(each, annotator=rater(each.annotator), key="", account=None)
            for each in team.projects
            if each.round in rounds
        ]
        annotators = {name: Annotator(kind, active=False) for name, kind in kinds}
        return Team(None, team.raters, annotators, plans, projects)

    def _results(self) -> None:
        study = self._study
        stages = [
            each.stage for each in (saved.ATTENTION, saved.PROBES, saved.STEERING, saved.CONTRASTS)
        ]
        names = ["predictor", *(stage for stage in stages if stage not in self._stale)]
        found = [study.path / "results" / f"{name}.json" for name in names]
        for path in [*filter(Path.exists, found), *study.path.glob("directions/d*.json")]:
            self._json(path.relative_to(study.path).as_posix(), read_json(path))
        asked = (c for c in asked_comparisons(study) if self._private.isdisjoint([c.by, *c.within]))
        self._json("results/compare.json", [each._asdict() for each in asked])
        if not (discovery := last_discovery(study)):
            return
        if any(each.code == "stale_candidates" for each in discovery["warnings"]):
            self._stale.append("discover")
        elif discovery["by"] not in self._private:
            self._parquet(study.path / "results" / "discover.parquet")

    def _classifiers(self) -> list[str]:
        """The current version, and any that a saved contrast used."""
        study = self._study
        versions = set[str]()
        if saved.CONTRASTS.stage not in self._stale:
            versions |= {each["classifier"] for each in saved.CONTRASTS.load(study)}
        if card := cards.current_card(study):
            versions.add(card["version"])
            self._json("classifiers/current.json", {"version": card["version"]})
        for version in sorted(versions):
            for path in sorted((cards.classifiers_path(study) / version).rglob("*")):
                name = path.relative_to(study.path).as_posix()
                if path.suffix not in _CLASSIFIER_FILES or "/." in name:
                    continue
                if path.name == cards.CARD_FILE:
                    own = read_json(path)
                    self._json(name, own | {"origin": own.get("origin") and "another study"})
                elif path.name.endswith("config.json"):
                    self._json(name, read_json(path))
                elif path.suffix == ".parquet":
                    self._parquet(path)
                elif path.name == "rated-profile.safetensors":
                    self._file.writestr(name, self._with_models_renamed(path))
                elif path.suffix == ".md":
                    self._file.writestr(name, self._hide.text(path.read_text(encoding="utf-8")))
                else:
                    self._file.write(path, name, ZIP_STORED)
        return sorted(versions)

    def _with_models_renamed(self, profile: Path) -> bytes:
        """An imported model may be named by its path."""
        with safe_open(profile, "numpy") as file:
            words = self._within_json(file.metadata()["words"])
        return save(load_file(profile), {"words": words})

    def _parquet(self, path: Path) -> None:
        """A small one that is no shard."""
        with open_shard(path) as file:
            footer = {k.decode(): v.decode() for k, v in (file.metadata.metadata or {}).items()}
            schema = file.schema_arrow
        footer.pop("ARROW:schema", None)
        footer |= {"result": self._within_json(footer["result"])} if "result" in footer else {}
        with self._writer(path, schema.with_metadata(footer)) as writer:
            for batch in batches_of([path], None):
                writer.write_batch(self._hidden(batch, None))

    @contextmanager
    def _writer(self, path: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
        name = path.relative_to(self._study.path).as_posix()
        with (
            self._file.open(name, "w", force_zip64=True) as sink,
            pq.ParquetWriter(sink, schema, compression="zstd", write_page_checksum=True) as writer,
        ):
            yield writer

    def _json(self, name: str, value: Any) -> None:
        self._file.writestr(name, json.dumps(self._hide.document(value), indent=1))


def _ratings_that_count(study: StudyFolder) -> pd.DataFrame:
    """Indexed by row: the latest answers, each round's own, and the blanks that withdraw those."""
    every = current.history(study)
    answers = every.index.isin(current.latest_ratings(study).index) | every.index.isin(
        current.votes_by_round(study).index
    )
    keys = pd.MultiIndex.from_frame(every[current.RATING_KEY])
    return every[answers | (every["value"].isna() & keys.isin(keys[answers]))]
