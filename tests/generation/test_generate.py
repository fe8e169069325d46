import shutil
import signal
import subprocess
import time

import pytest
import torch
from helpers import ROOT, cli, command, configure, exported, snapshot

from workbench import Study, WorkbenchError
from workbench.inference.compute import hardware
from workbench.inference.compute.batching import Batcher
from workbench.inference.slots import backend as slots


def with_items(study, model):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    generate = {"max_new_tokens": 8, "dtype": "float32"}
    configure(study, models=[{"id": str(model)}], generate=generate)
    return study


@pytest.fixture
def ready(study, tiny):
    return with_items(study, tiny("llama"))


@pytest.fixture
def twin(tmp_path, tiny):
    return with_items(Study.create(tmp_path / "twin"), tiny("llama"))


def ids(study):
    return sorted(row["chain_id"] for row in exported(study, "chains"))


def test_a_limit_is_a_total_and_resuming_equals_one_go(ready, twin):
    added = [ready.generate(limit=limit)["runs"][0]["added"] for limit in (5, 5, 12, 3)]
    assert added == [5, 0, 7, 0]
    twin.generate(limit=12)
    assert ids(ready) == ids(twin)


def test_a_run_ignores_path_and_batch_size_but_not_settings(ready, tiny, tmp_path):
    first = ready.generate(limit=2)["runs"][0]["run"]
    configure(ready, generate={"batch_size": 1})
    moved = shutil.copytree(tiny("llama"), tmp_path / "moved")
    assert ready.generate(model=moved, limit=3)["runs"][0]["run"] == first
    longer = ready.generate(limit=2, max_new_tokens=9)
    assert f"differs from {first} in max_new_tokens" in longer["warnings"][0]
    ready.generate(limit=2, dtype="bfloat16")
    configure(ready, prompt={"cue": "Think."})
    ready.generate(limit=2)
    assert sorted(ready.status()["chains"].values()) == [2, 2, 2, 3]
    assert len({row["run"] for row in ready.benchmark()["rows"]}) == 4


def test_samples_differ_and_do_not_depend_on_the_batch(ready, twin):
    configure(ready, generate={"temperature": 1.0, "samples": 3, "batch_size": 1})
    configure(twin, generate={"temperature": 1.0, "samples": 2})
    ready.generate(limit=4)
    twin.generate(limit=4)
    configure(twin, generate={"samples": 3})
    assert twin.generate(limit=4)["runs"][0]["added"] == 4
    assert ids(ready) == ids(twin)
    assert len({row["chain"] for row in exported(ready, "chains")}) > 8


def test_generated_chains_survive_export_and_import(ready, tmp_path):
    ready.generate(limit=10)
    for suffix in ("csv", "jsonl", "parquet"):
        ready.export("chains", file := tmp_path / f"chains.{suffix}")
        other = Study.create(tmp_path / suffix)
        other.import_chains(file)
        assert exported(other, "chains") == exported(ready, "chains")
        assert ready.import_chains(file)["added"] == 0


def test_running_out_of_memory_in_mid_chain_changes_no_chain(ready, twin, monkeypatch):
    for each in (ready, twin):
        configure(each, generate={"batch_size": 16, "temperature": 1.0})
    twin.generate()
    real, sizes = slots.forward, []

    def cramped(model, cache, *rest):
        sizes.append(cache.slots)
        if len(sizes) > 6 and cache.slots > 5:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(model, cache, *rest)

    monkeypatch.setattr(slots, "forward", cramped)
    ready.generate()
    assert list(dict.fromkeys(sizes)) == [16, 8, 4]
    assert ids(ready) == ids(twin)


def test_rows_that_finished_before_memory_ran_out_are_not_repeated():
    def work(batch):
        yield {len(batch) - 1: batch[-1]}
        if len(batch) > 1:
            raise MemoryError

    parts = list(Batcher(4).run(work, "abcde"))
    assert sorted(pair for part in parts for pair in part.items()) == list(enumerate("abcde"))


def test_the_real_allocators_failure_is_recognised_and_others_are_not():
    with pytest.raises(WorkbenchError, match="Out of memory on a single text"):
        list(Batcher(4).run(lambda batch: torch.empty(2**55), range(4)))
    with pytest.raises(RuntimeError, match="size"):
        list(Batcher(4).run(lambda batch: torch.ones(2) + torch.ones(3), range(4)))


def test_a_killed_run_keeps_its_commits_and_finishes(ready, twin):
    for each in (ready, twin):
        configure(each, generate={"batch_size": 8, "max_new_tokens": 60})
    eager = "import workbench.study.table as t, workbench.cli as c; t.COMMIT_SECONDS = 0; c.main()"
    process = subprocess.Popen([command()[0], "-c", eager, "generate", "--study", ready.path])
    while process.poll() is None and len(list(ready.path.glob("tables/chains/0*"))) < 2:
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert 2 <= ready.generate()["runs"][0]["already_present"] < 36
    twin.generate()
    assert ids(ready) == ids(twin)


def test_items_past_the_context_are_named_and_not_generated(ready, tiny):
    result = ready.generate(model=tiny("gpt2"), limit=3, max_new_tokens=500)
    assert result["runs"][0]["added"] == 0
    assert "3 chains were not generated" in result["warnings"][0]


def test_a_model_that_ignores_the_digits_gets_a_warning(ready):
    assert any("options' numbers" in warning for warning in ready.generate(limit=3)["warnings"])


def test_a_model_that_will_not_download_changes_nothing(ready, monkeypatch):
    before = snapshot(ready)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = cli("generate", "--model", "nobody/nothing", "--study", ready.path)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "nobody/nothing" in done.stderr and "hf download" in done.stderr
    assert snapshot(ready) == before


@pytest.mark.parametrize("options", [{"limit": 0}, {"dtype": "int3"}, {"max_new_tokens": -1}])
def test_bad_options_are_named(ready, options):
    with pytest.raises(WorkbenchError, match=next(iter(options))):
        ready.generate(**options)


def test_an_encoder_is_no_language_model(ready, tiny):
    before = snapshot(ready)
    with pytest.raises(WorkbenchError, match="not a complete causal language model"):
        ready.generate(model=tiny("bert"))
    assert snapshot(ready) == before


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [("avx2 f16c", "float32"), ("avx512f", "float32"), ("avx2 avx512_bf16", "bfloat16")],
)
def test_bfloat16_only_where_the_cpu_has_it(tmp_path, monkeypatch, flags, dtype):
    (info := tmp_path / "cpuinfo").write_text(f"flags\t: {flags}\n")
    monkeypatch.setattr(hardware, "_CPU_INFO", info)
    cpu = hardware.Hardware("cpu", hardware.has_bfloat16(torch.device("cpu")))
    assert hardware.pick_dtype("auto", cpu) == dtype


def test_a_model_is_spread_only_when_no_gpu_holds_it():
    assert hardware.gpu_placement(15, [40, 80]) == "cuda:1"
    assert hardware.gpu_placement(65, [40, 40, 40]) == "auto"
    assert hardware.gpu_placement(79, [80, 80]) == "auto"
