"""Kills, interrupts and full disks, each followed by a run that must end as an unbroken one."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle
from multiprocessing import forkserver

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, configure, planted
from stages import REFUSED, STAGES, run_stage

from workbench import Study

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["stages"])


def attempt(stage, path, fault=None, after=None, largest_file=None):
    """The exit code, and the seconds of work."""
    ours, theirs = FORKS.Pipe()
    process = FORKS.Process(target=run_stage, args=(stage, path, theirs, largest_file))
    process.start()
    assert ours.poll(120) and ours.recv()
    started = time.monotonic()
    process.join(after)
    if process.is_alive():
        with suppress(ProcessLookupError):  # It may just have ended.
            os.kill(process.pid, fault)
        process.join()
    assert not ours.poll(), ours.recv()
    return process.exitcode, time.monotonic() - started


def contents(path):
    """Every table's rows in a fixed order, every result, and the classifiers' bytes."""
    found = {}
    for folder in path.glob("tables/*"):
        rows = [row for shard in folder.glob("[0-9]*") for row in pq.read_table(shard).to_pylist()]
        rows = [row | {"rated_at": None, "entry": None} for row in rows]
        if folder.name == "label_notes":  # A note goes before its labels, and the last counts.
            rows = {row["chain_id"]: row for row in rows}.values()
        found[folder.name] = sorted(
            rows, key=lambda r: str([v for v in r.values() if isinstance(v, str | int)])
        )
    for file in [*path.glob("classifiers/v*/**/*.*"), *path.glob("classifiers/current.json")]:
        name = str(file.relative_to(path))
        found[name] = (
            json.loads(file.read_text()) | {"trained_at": None}
            if file.suffix == ".json"
            else file.read_bytes()
        )
    files = {
        str(f.relative_to(path))
        for glob in ("results/[!.]*", "directions/[!.]*", "figures/[!.]*", "*.html")
        for f in path.glob(glob)
    }
    history = [entry | {"at": None} for entry in Study(path).history()["entries"]]
    return found | {"files": sorted(files), "history": history}


def assert_close(found, expected, where):
    """Rows that are computed again may share a batch with others, which moves the last digits."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected:
            assert_close(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for ours, theirs in zip(found, expected, strict=True):
            assert_close(ours, theirs, where)
    elif found != expected and where.endswith(".result"):
        assert_close(json.loads(found), json.loads(expected), f"{where}.parsed")
    elif found != expected and ".layer_" in where:
        ours, theirs = (np.frombuffer(states, np.float32) for states in (found, expected))
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=where)
    else:
        assert found == expected or (
            isinstance(expected, float) and found == pytest.approx(expected, rel=1e-3, abs=1e-3)
        ), where


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, tiny):
    """By stage: a copy of the study before it, its seconds, and the contents after it."""
    with pytest.MonkeyPatch.context() as patch:  # The server looks for `stages` only here.
        patch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
        forkserver.ensure_running()
    root = tmp_path_factory.mktemp("kills")
    planted(source := Study.create(root / "inputs" / "source"), tiny("bert"))
    study = Study.create(root / "study")
    for name in ("study.toml", "codebook.toml"):
        shutil.copy(source.path / name, study.path)
    shutil.copytree(root / "inputs", study.path / "inputs", ignore=shutil.ignore_patterns("source"))
    configure(
        study,
        models=[{"id": str(tiny("llama"))}],
        prompt={"instruction": "Pick."},
        generate={"max_new_tokens": 6, "batch_size": 4, "dtype": "float32"},
        steer={"strengths": [2], "head_scales": [0], "controls": 2},
    )
    stages = {}
    for stage in STAGES:
        before = shutil.copytree(study.path, root / f"before {stage}")
        code, seconds = attempt(stage, study.path)
        assert code == 0, stage
        stages[stage] = before, seconds, contents(study.path)
    assert {"held_out", "attention", "probes", "steering", "frames"} <= stages["report"][2].keys()
    return stages


def break_and_resume(unbroken, stage, path, **fault):
    """The exit code of the broken attempt."""
    before, _, expected = unbroken[stage]
    shutil.rmtree(path, ignore_errors=True)
    code, _ = attempt(stage, shutil.copytree(before, path), **fault)
    if code:
        committed = {shard: shard.read_bytes() for shard in path.glob("tables/*/[0-9]*")}
        assert attempt(stage, path)[0] == 0, stage
        assert all(shard.read_bytes() == content for shard, content in committed.items())
        assert_close(contents(path), expected, stage)
    return code


@pytest.mark.parametrize(
    ("fault", "code", "times"),
    [
        (signal.SIGKILL, -9, len(STAGES)),
        (signal.SIGINT, REFUSED, 8),
        pytest.param(signal.SIGKILL, -9, 50, marks=pytest.mark.thorough),
        pytest.param(signal.SIGINT, REFUSED, len(STAGES), marks=pytest.mark.thorough),
    ],
)
def test_a_signal_at_a_random_moment(unbroken, tmp_path, fault, code, times):
    draw, stages = random.Random(0), cycle(STAGES)
    for _ in range(times):
        stage, latest = next(stages), 1.0
        # A stage that ends before the signal does not count.
        while not (
            found := break_and_resume(
                unbroken,
                stage,
                tmp_path / "study",
                fault=fault,
                after=draw.uniform(0, latest * unbroken[stage][1]),
            )
        ):
            latest *= 0.7
            assert latest > 1e-4, f"No signal stops {stage}."
        assert found == code, stage


SWALLOWS_AN_INTERRUPT = """
import contextlib, signal, sys, workbench.cli

def status(self):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    raise workbench.WorkbenchError("The classifier is damaged.")

workbench.Study.status = status
signal.signal(signal.SIGINT, getattr(signal, sys.argv.pop()))
workbench.cli.main()
"""


@pytest.mark.parametrize(("handler", "code"), [("default_int_handler", 130), ("SIG_IGN", 1)])
def test_an_interrupt_that_a_library_swallows_blames_no_file(study, handler, code):
    command = [sys.executable, "-c", SWALLOWS_AN_INTERRUPT, "status", handler]
    done = subprocess.run(command, cwd=study.path, capture_output=True, text=True)
    assert (done.returncode, "damaged" in done.stderr) == (code, code == 1)


@pytest.mark.parametrize("stage", STAGES)
def test_a_full_disk(unbroken, tmp_path, stage):
    """A limit on file size makes writes fail partway, as a full disk does."""
    largest = {"train": 100_000}.get(stage, 600)
    assert break_and_resume(unbroken, stage, tmp_path / "study", largest_file=largest) == REFUSED


def test_two_commands_at_once_count_nothing_twice(unbroken, tmp_path):
    before, _, expected = unbroken["generate"]
    path, pipes = shutil.copytree(before, tmp_path / "study"), [FORKS.Pipe() for _ in range(2)]
    both = [FORKS.Process(target=run_stage, args=("generate", path, end, None)) for _, end in pipes]
    for step in ("start", "join"):
        for process in both:
            getattr(process, step)()
    assert sorted(process.exitcode for process in both) in ([0, 0], [0, REFUSED])
    assert_close(contents(path), expected, "generate")
