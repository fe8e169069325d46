"""`generate` and `label` on a real local Ray cluster."""

import json
import os
import threading

import psutil
import pytest
from helpers import (
    ROOT,
    add_chains,
    chain,
    configure,
    copy_of,
    exported,
    planted,
    read_jsonl,
    spawned,
    write_jsonl,
)

from workbench import Study, WorkbenchError
from workbench.classifiers.labelling import job
from workbench.study import table

ray = pytest.importorskip("ray", reason="the ray extra is not installed")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, tiny):
    study = Study.create(tmp_path_factory.mktemp("ray") / "study")
    planted(study, tiny("bert"))
    study.train(shared=True, folds=0)
    add_chains(study, [chain(number) for number in range(100, 400)])
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    settings = {"max_new_tokens": 40, "dtype": "float32", "temperature": 1.0, "samples": 2}
    configure(study, models=[{"id": str(tiny("llama"))}], generate=settings | {"batch_size": 2})
    return study


@pytest.fixture
def pair(prepared, tmp_path):
    return copy_of(prepared, tmp_path / "alone"), copy_of(prepared, tmp_path / "spread")


def by_id(study, name):
    return sorted(exported(study, name), key=lambda row: row["chain_id"])


def test_the_command_starts_a_cluster_and_keeps_a_files_order(prepared, tmp_path):
    chains = write_jsonl(tmp_path / "in.jsonl", exported(prepared, "chains"))
    prepared.label(chains, output=tmp_path / "alone.jsonl", dtype="int8")
    options = "--dtype", "int8", "--ray", "local", "--workers", 2, "--json"
    done = spawned("label", chains, "--output", tmp_path / "ray.jsonl", *options, cwd=prepared.path)
    assert json.loads(done.stdout)["labelled"] == 348, done.stderr
    alone = read_jsonl(tmp_path / "alone.jsonl")
    for row, expected in zip(read_jsonl(tmp_path / "ray.jsonl"), alone, strict=True):
        assert row == {  # A probability's last digits follow the batch.
            key: pytest.approx(value, abs=1e-5) if key.endswith("_prob") else value
            for key, value in expected.items()
        }


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        address = ray.init("local", num_cpus=2, include_dashboard=False).address_info["address"]
    yield address
    ray.shutdown()


def kill_a_busy_worker(folder, killed, ended):
    """Once results have come in. Only this test's own descendants are looked at."""
    known = len(list(folder.glob("0*")))
    while not killed and not ended.wait(0.005):
        if len(list(folder.glob("0*"))) > known:
            for process in psutil.Process().children(recursive=True):
                if process.is_running() and "MapWorker" in " ".join(process.cmdline()[:1]):
                    process.kill()
                    return killed.append(process.pid)


def with_a_worker_killed(study, name, stage):
    killed = []
    ended = threading.Event()
    killer = threading.Thread(
        target=kill_a_busy_worker, args=(study.path / "tables" / name, killed, ended)
    )
    killer.start()
    try:
        result = stage()
    finally:
        ended.set()
        killer.join()
    assert killed
    return result


def test_results_equal_one_process_though_a_worker_is_killed(pair, cluster, monkeypatch):
    alone, spread = pair
    monkeypatch.setattr(table, "COMMIT_SECONDS", 0)
    monkeypatch.setitem(job._CHAINS_A_BLOCK, "cpu", 4)
    alone.generate(limit=30)
    alone.label()
    spread.generate(limit=2)
    result = with_a_worker_killed(
        spread, "chains", lambda: spread.generate(limit=30, ray=cluster, workers=2)
    )
    assert (result["runs"][0]["added"], result["runs"][0]["already_present"]) == (56, 4)
    with_a_worker_killed(spread, "labels", lambda: spread.label(ray=cluster, workers=2))
    for name in ("chains", "labels"):
        for ours, theirs in zip(by_id(spread, name), by_id(alone, name), strict=True):
            assert ours == {
                key: pytest.approx(value, abs=1e-3) if "prob" in key and value else value
                for key, value in theirs.items()
            }


@pytest.mark.slow
def test_a_worker_that_keeps_dying_is_given_up(cluster, tmp_path, monkeypatch):
    from workbench.inference.compute import cluster as spreading

    def load():
        (tmp_path / f"start-{os.getpid()}").touch()
        os._exit(1)

    monkeypatch.setattr(spreading, "_MOST_DEATHS", 1)
    with pytest.raises(WorkbenchError, match="A Ray worker failed"), spreading.connected(cluster):
        list(spreading.Cluster(1, 1).map(load, [0], block=1, in_order=False))
    assert len(list(tmp_path.glob("start-*"))) == 2


def test_a_workers_complaint_reaches_the_user(pair, cluster):
    study, _ = pair
    with pytest.raises(WorkbenchError, match="room for 2 workers"):
        study.label(ray=cluster, workers=3)
    with pytest.raises(WorkbenchError, match="Add --ray"):
        study.label(workers=2)
    (study.path / "classifiers" / "v1" / "pretrained-encoder" / "model.safetensors").write_bytes(
        b"cut"
    )
    with pytest.raises(WorkbenchError, match=r"^The classifier in .* is damaged"):
        study.label(ray=cluster, workers=1)
