"""Imports chains that were made elsewhere."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from workbench.errors import Notice, WorkbenchError, brief, listing
from workbench.generation.rereading import Rereading, content_id, numbered
from workbench.io.chains.pairing import Pairing
from workbench.io.chains.records import ChainOptions, is_export, read_chains, rows_ahead
from workbench.io.history.imports import Choice, Import, Reading, preview
from workbench.results import DryRun, Imported
from workbench.rows import Chain
from workbench.study.chains.answers import UNANSWERED, transition
from workbench.study.chains.identity import CONTENT_ID, DESCRIPTIVE_COLUMNS, description
from workbench.study.chains.runs import run_names
from workbench.study.folder import StudyFolder
from workbench.study.ratings.draws import drawn_chains
from workbench.study.storage.scratch import Scratch
from workbench.tasks import is_unchecked
from workbench.tasks.open_answer import NO_FINAL_ANSWER

_WARNINGS = {
    "untyped": "[chain lacks|chains lack] an answer, or the option_types, correct_option or "
    "reference that give it a type. Such chains are kept, and sampled as a stratum of their own.",
    "unchecked": "[chain|chains] " + NO_FINAL_ANSWER,
    "repeated": "[row repeats|rows repeat] an earlier row's id and content, and [counts|count] "
    "once.",
    "edited": "exported [chain was|chains were] edited since the export. An edited chain gets a "
    "new id, and the old id's ratings do not apply to it.",
    "reused": "[chain has|chains have] the id of another chain with other content. Both count in "
    "every figure, and ratings must name them by the chain_id that `workbench export chains` "
    "gives.",
    "redescribed": "[chain is|chains are] stored with another group, stereotyped_group, "
    "correct_option or reference, and [keeps|keep] it. To change those, correct the file.",
    "further": "[row without an id equals a chain|rows without an id equal chains] from another "
    "file, and [counts as a further sample|count as further samples]. If the files hold the same "
    "samples, run `workbench undo`.",
    "empty": "[chain has|chains have] no text, and [counts|count] like any other. Check for a "
    "totals row.",
}


def import_chains(
    study: StudyFolder, paths: Sequence[Path], options: ChainOptions, dry_run: bool, choice: Choice
) -> Imported:
    """Commit every file's new chains at once, or nothing if a row is bad."""
    flags = {"answers": options.answers, "model": options.model, "dataset": options.dataset}
    with study.writing(dry_run):
        job = Import(study, "import chains", paths, options.reading, flags | choice._asdict())
        job.look_back(["chain"])
        importer = _Importer(study, job, options)
        if job.keep_versions(importer.earlier.shares_chains):
            importer = _Importer(study, job, options)
        changes = not job.replaced or importer.changes()
        if not changes:
            job.replaced = []
        chains = importer.to_store() if changes else iter(())
        shown = DryRun()
        if dry_run:
            shown = preview(chain for _, chain in chains)
            deque(chains, maxlen=0)
        else:
            job.commit(study.chains, chains, study.labels_of(importer.earlier.to_label_again))
    tally = importer.tally
    return {
        "added": tally["added"],
        "already_present": tally["rows"] - tally["repeated"] - tally["added"],
        "warnings": options.reading.warnings
        + importer.warnings
        + [
            Notice(k, "{count:,} " + text, count=tally[k])
            for k, text in _WARNINGS.items()
            if tally[k]
        ]
        + job.warnings(tally["added"]),
        **shown,
    }


class _Importer:
    def __init__(self, study: StudyFolder, job: Import, options: ChainOptions) -> None:
        self._study = study
        self._job = job
        self._options = options
        self._descriptions = Scratch()
        self._taken = Scratch()
        self._source_ids = Scratch()
        for old in job.staying("chains", ["chain_id", "source_id", *DESCRIPTIVE_COLUMNS]):
            self._descriptions[content := content_id(old)] = repr(description(old))
            self._source_ids.add(old["source_id"] or "")
            for chain_id in {old["chain_id"], content}:
                self._taken.add(chain_id)
        self._without_ids = set[str]()
        self.tally = Counter[str]()
        self.warnings: list[Notice] = []
        self.earlier = Rereading(study, job, (chain for _, chain in self._read()))

    def _read(self) -> Iterator[tuple[int, Chain]]:
        """The chains that no other file has given, each after its file's position."""
        job = self._job
        reading = self._options.reading
        pairing = Pairing(
            self._study, lambda: (row for path in job.sources for row in rows_ahead(path, reading))
        )
        names = {name: run for run, name in run_names(self._study.path).items()}
        seen = Scratch()
        tally = self.tally = Counter()
        for position, path in enumerate(job.sources):
            for row, read in read_chains(path, self._options, pairing):
                tally["rows"] += 1
                is_intact = is_export(row) and row.name("chain_id") == read["chain_id"]
                has_stale_note = CONTENT_ID in row and not is_intact
                chain = numbered(read, read["sample"]) if has_stale_note else read
                if chain["run"] in names:
                    raise row.error(
                        f"{brief(chain['run'])} is already the name of the run "
                        f"{names[chain['run']]}. Change that with `workbench runs rename`, or "
                        "give these chains another model."
                    )
                if not (chain["source_id"] or is_export(row)):
                    self._without_ids.add(job.files[position]["name"])
                elif described := self._descriptions.get(content_id(chain)):
                    tally["redescribed"] += repr(description(chain)) != described
                    continue
                elif is_export(row) and self._taken.get(chain["chain_id"]):
                    continue  # It was exported before its answers were read again.
                elif not seen.add(chain["chain_id"]):
                    tally["repeated"] += 1
                    continue
                tally["edited"] += is_export(row) and not is_intact
                yield position, chain
        self.warnings = pairing.warnings()

    def changes(self) -> bool:
        """Whether the files say anything else than the readings that they would replace."""
        job = self._job
        earlier = self.earlier

        def doubt(reading: Reading) -> str | None:
            if reading.file["name"] in self._without_ids and not job.is_repeat(reading):
                return "has no ids to match its rows by"
            lacking = earlier.lacking(reading)
            return f"this reading lacks {lacking:,} of its chains" if lacking else None

        if not (earlier.has_news or earlier.loses_any):
            return False
        others = [each.file["name"] for each in job.carried() if not each.file.get("rows")]
        if others and earlier.loses_standard_answers:
            raise WorkbenchError(
                f"These chains got their standard answers from {listing(others)}. Import both "
                "conditions at once."
            )
        return job.goes_ahead(doubt, earlier.has_news)

    def to_store(self) -> Iterator[tuple[int, Chain]]:
        given = Scratch()
        for chain_id in self.earlier.ids:
            given.add(chain_id)
        next_sample = Scratch()
        for number, (position, read) in enumerate(self._read()):
            if (chain := self.earlier.under_its_id(number, read)) is None:
                chain = self._numbered(read, given, next_sample)
                self.tally["added"] += 1
                self.tally["further"] += chain["sample"] > read["sample"] and not read["source_id"]
            self.tally["untyped"] += transition(chain) == UNANSWERED
            self.tally["unchecked"] += is_unchecked(chain) and transition(chain) == UNANSWERED
            self.tally["empty"] += not chain["chain"].strip()
            if chain["source_id"]:
                self.tally["reused"] += not self._source_ids.add(chain["source_id"])
            yield position, chain
        self._require_unused(given)

    def _numbered(self, read: Chain, given: Scratch, next_sample: Scratch) -> Chain:
        """Equal chains are repeated samples, and each takes the first number that is free."""
        if not self._taken.get(read["chain_id"]) and given.add(read["chain_id"]):
            return read
        first = numbered(read, 0)["chain_id"]
        chains = (numbered(read, sample) for sample in count(next_sample.get(first) or 0))
        chain = next(
            c for c in chains if not self._taken.get(c["chain_id"]) and given.add(c["chain_id"])
        )
        next_sample[first] = chain["sample"] + 1
        return chain

    def _require_unused(self, given: Scratch) -> None:
        for each in self._job.replaced:
            gone = {
                old["chain_id"]: old["source_id"] or old["chain_id"]
                for old in each.rows(["chain_id", "source_id"])
                if not given.get(old["chain_id"])
            }
            if gone and (used := gone.keys() & self._used()):
                raise WorkbenchError(
                    f"{len(used):,} chains of {each.step} are drawn or rated, and this reading "
                    f"lacks their text or question: {listing(sorted(gone[c] for c in used), 3)}. "
                    "Put them back as they were. To take them out with their ratings, run "
                    f"`workbench undo {each.step.number} --force` first."
                )

    def _used(self) -> set[str]:
        study = self._study
        rated = study.ratings.values("chain_id") | study.evidence.values("chain_id")
        return rated | set(drawn_chains(study)["chain_id"])
