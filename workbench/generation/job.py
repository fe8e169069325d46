"""Completes one run, whatever writes its chains."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain as concatenate

from workbench.generation.names import require_free_name
from workbench.progress import notice, progress
from workbench.results.corpus import GeneratedRun
from workbench.rows import Chain, Prompted, Run
from workbench.study.chains.runs import run_names, save_name, settings_of
from workbench.study.folder import StudyFolder
from workbench.study.provenance import note_run
from workbench.tasks.multiple_choice import order_name

_ENOUGH_TO_JUDGE = 20
_MOST_CUT = 0.1


@dataclass(frozen=True)
class RunJob:
    study: StudyFolder
    run: Run
    name: str | None
    device: str
    wanted: list[Prompted]

    def complete(
        self,
        write: Callable[[list[Prompted]], Iterator[list[Chain]]],
        on_first: Callable[[], None] = lambda: None,
    ) -> GeneratedRun:
        """`write` gets the jobs that the run lacks. Needs the study's lock."""
        study = self.study
        run = self.run["run"]
        if self.name is not None:
            require_free_name(study, run, self.name)
        stored = study.chains.rows(["item_id", "sample", "options", "option_types"], run=run)
        done = set(map(_place, stored))
        lacking = [
            job | {"run": run, "model": self.run["model"]}
            for job in self.wanted
            if _place(job) not in done
        ]
        added = 0
        if done:
            self._save_name()
        if lacking:
            with progress(f"Generating with {self.run['model']}", len(lacking)) as advance:
                batches = self._watched(write(lacking), advance)
                # A model that cannot run leaves no trace.
                if first := next(filter(None, batches), None):
                    on_first()
                    if run not in study.runs.values("run"):
                        study.runs.append([self.run])
                    note_run(study, run, self.device)
                    self._save_name()
                    added = study.chains.append_as_computed(concatenate([first], batches))
        return {
            "run": run,
            "name": run_names(study.path).get(run),
            "model": self.run["model"],
            "device": self.device,
            "dtype": settings_of(self.run).get("dtype", "auto"),
            "added": added,
            "already_present": len(self.wanted) - len(lacking),
        }

    def _save_name(self) -> None:
        if self.name is not None:
            save_name(self.study.path, self.run["run"], self.name)

    def _watched(
        self, batches: Iterator[list[Chain]], advance: Callable[[int], None]
    ) -> Iterator[list[Chain]]:
        """A limit that is too low is told at once, since raising it starts the run again."""
        written = cut = 0
        has_told = False
        for batch in batches:
            advance(len(batch))
            written += len(batch)
            cut += sum(chain["stop_reason"] == "length" for chain in batch)
            if not has_told and cut > _MOST_CUT * max(written, _ENOUGH_TO_JUDGE):
                has_told = True
                notice(
                    f"The limit of {settings_of(self.run)['max_new_tokens']:,} tokens has cut "
                    f"{cut:,} of the first {written:,} chains. If you want them whole, stop now "
                    "and raise --max-new-tokens."
                )
            yield batch


def _place(job: Prompted | Chain) -> tuple[object, ...]:
    """What a run resumes by."""
    return job["item_id"], job["sample"], order_name(job)
