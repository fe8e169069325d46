"""The stages that write, each run in a process that a test may kill."""

import gc
import os
import resource
import signal
import sys
from importlib import import_module

import pytest
from helpers import ROOT, draw_drafts

from workbench import Study, WorkbenchError
from workbench.cli import interrupts_stay_interrupts
from workbench.study import table

# Loaded once before forking, so that a kill falls in the work and not in the imports.
for name in [
    "workbench.annotation.imports.ratings",
    "workbench.annotation.sampling.draw",
    "workbench.annotation.sampling.uncertain",
    "workbench.generation.generate",
    "workbench.generation.importing",
    "workbench.classifiers.labelling.corpus",
    "workbench.classifiers.training.train",
    "workbench.internals.attention",
    "workbench.internals.probe",
    "workbench.internals.steer",
    "workbench.internals.contrast",
    "workbench.io.history.undo",
    "workbench.generation.items.add",
    "workbench.analysis.prevalence.shares",
    "workbench.presentation.report.page",
    "workbench.analysis.benchmark.table",
    "workbench.annotation.agreement",
    "transformers.models.bert.modeling_bert",
    "transformers.models.llama.modeling_llama",
]:
    import_module(name)
gc.freeze()

STAGES = {
    "items": lambda study: study.add_items("custom", source=ROOT / "data" / "items.jsonl"),
    "import chains": lambda study: study.import_chains(study.path / "inputs" / "chains.jsonl"),
    # A draw that was committed is there, and another would be the next round.
    "sample": lambda study: study.status()["rounds"] or study.sample(random=45),
    "import ratings": lambda study: study.import_ratings(study.path / "inputs" / "ratings.csv"),
    "generate": Study.generate,
    "train": Study.train,
    "label": Study.label,
    "prevalence": Study.prevalence,
    "attention": Study.attention,
    "probe": Study.probe,
    "steer": Study.steer,
    "report": Study.report,
    # Like a draw, an undo that was committed is there, and another would take it back.
    "undo": lambda study: study.history()["entries"][-1]["withdraws"] or study.undo(),
}
REFUSED = 3


def run_stage(name, path, started, largest_file):
    table.COMMIT_SECONDS = 0  # As many writes as there can be.
    draw_drafts(pytest.MonkeyPatch())
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115, PTH123
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    try:
        if largest_file:
            sys.dont_write_bytecode = True  # Python would keep a .pyc that the limit cut short.
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        with interrupts_stay_interrupts():
            started.send(True)
            STAGES[name](Study(path))
    except (WorkbenchError, OSError, KeyboardInterrupt):
        os._exit(REFUSED)
    except BaseException as error:
        started.send(repr(error))
        raise
    os._exit(0)
