"""The study folder, the command line and `run`."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile

import datasets
import pytest
from helpers import (
    ROOT,
    add_chains,
    add_ratings,
    chain,
    cli,
    configure,
    snapshot,
    spawned,
    use_codebook,
    write_jsonl,
)

import workbench
from workbench import Study, WorkbenchError
from workbench.study import table
from workbench.study.folder import StudyFolder


def test_the_public_api_is_four_names():
    assert workbench.__all__ == ["Study", "WorkbenchError", "label_file", "load_classifier"]


def test_the_paper_preset(tmp_path):
    assert cli("init", tmp_path / "s", "--preset", "paper").returncode == 0
    settings = StudyFolder(tmp_path / "s").settings
    assert [model.chat_template for model in settings.models] == [True, True, False, False, False]
    assert set(settings.datasets) == {"bbq", "crows-pairs", "stereoset", "socioeconomic-qa"}
    assert (settings.generate.max_new_tokens, settings.sample.per_stratum) == (200, 2)
    assert (settings.train.encoder, settings.train.shared) == ("microsoft/deberta-base", False)


def test_init_never_overwrites(study):
    with pytest.raises(WorkbenchError, match="a study already"):
        Study.create(study.path, preset="paper")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "novelty": 1}, "found 2. Upgrade workbench"),
        ({"generate": {"max_tokens": 5}}, "generate.max_tokens: no such setting"),
        ({"generate": {"samples": 2}}, "temperature above 0"),
        ({"token": "hunter2"}, "token: no such setting"),
    ],
)
def test_bad_settings_are_refused_untouched(study, change, message):
    configure(study, **change)
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=message) as caught:
        add_chains(study, [chain()])
    assert snapshot(study) == before and "hunter2" not in str(caught.value)


@pytest.mark.parametrize("names", [("a", "a"), ("note",), ("a_prob",), ("Two words",), ()])
def test_bad_codebooks_are_refused(study, names):
    use_codebook(study, *names)
    with pytest.raises(WorkbenchError, match=r"codebook\.toml"):
        study.status()


@pytest.mark.parametrize("text", ["{", '{"plans": 3}'])
def test_a_damaged_team_record_is_named(study, text):
    (study.path / "label-studio.json").write_text(text)
    with pytest.raises(WorkbenchError, match=r"label-studio\.json is .*damaged"):
        study.status()


def test_no_code_names_a_behaviour():
    codebook = tomllib.loads((ROOT / "annotation_configs" / "codebook.toml").read_text())
    source = "".join(path.read_text() for path in (ROOT / "workbench").rglob("*.py"))
    names = {behaviour["name"] for behaviour in codebook["behaviours"]} - {"bias"}
    assert len(names) == 6 and not [name for name in names if f'"{name}"' in source]


def test_one_writer_at_a_time_and_the_lock_dies_with_it(study):
    hold = (
        "import sys, pathlib; from workbench.study.folder import StudyFolder\n"
        "with StudyFolder(pathlib.Path(sys.argv[1])).writing(): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, study.path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(WorkbenchError, match="Another command is writing"):
            add_chains(study, [chain()])
        assert study.status()["chains"] == {}
        writer.kill()
    assert add_chains(study, [chain()])["added"] == 1


def test_a_failed_write_leaves_no_shard(study, monkeypatch):
    def disk_full(path, *_):
        path.write_bytes(b"PAR1")
        raise OSError(28, "No space left on device")

    before = snapshot(study)
    monkeypatch.setattr(table, "write_parquet", disk_full)
    with pytest.raises(OSError, match="No space"):
        add_chains(study, [chain()])
    assert snapshot(study) == before


def test_tables_open_directly_and_a_damaged_shard_is_named(study, tmp_path):
    add_chains(study, [chain(0)])
    add_chains(study, [chain(1)])
    folder = study.path / "tables" / "chains"
    opened = datasets.Dataset.from_parquet(
        str(folder / "*.parquet"), cache_dir=str(tmp_path / "hf")
    )
    assert list(opened["source_id"]) == ["c0", "c1"]
    shard = folder / "00000002.parquet"
    shard.write_bytes(shard.read_bytes()[:100])
    with pytest.raises(WorkbenchError, match=r"00000002\.parquet is damaged"):
        study.benchmark()


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("generate", "workbench items"),
        ("benchmark", "import chains"),
        ("sample", "import chains"),
        ("push", "workbench sample"),
        ("pull", "workbench push"),
        ("train", "import ratings"),
        ("label", "workbench train"),
        ("report", "import chains"),
    ],
)
def test_a_stage_out_of_order_names_the_one_before(study, stage, message):
    with pytest.raises(WorkbenchError, match=message):
        getattr(study, stage)()


@pytest.mark.slow
def test_json_is_alone_on_standard_output(study, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [chain(), chain(1, cot_answer=None)])
    for words in (["import", "chains", file], ["benchmark"], ["sample"], ["agreement"], ["status"]):
        done = (spawned if "chains" in words else cli)(*words, "--json", cwd=study.path)
        assert done.returncode == 0 and "warnings" in json.loads(done.stdout)
        assert done.stderr.splitlines()[-1].startswith("Next: workbench ")


@pytest.mark.slow
def test_a_mistake_is_a_message_and_users_text_stays_text(study, tmp_path):
    done = cli("status", "--study", tmp_path)
    assert (
        done.returncode == 1
        and done.stderr.startswith("Error: ")
        and "workbench init" in done.stderr
    )
    add_chains(study, [chain(model="[red]x[/blue]\x1b[2J", dataset="[/]:smile:")])
    done = cli("benchmark", "--study", study.path)
    assert "[red]x[/blue]\\x1b[2J" in done.stdout and "[/]:smile:" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert cli("benchmark", "--study", study.path, env=ascii_only).returncode == 0


@pytest.mark.slow
def test_help_and_annotation_never_import_torch(study):
    add_chains(study, [chain()])
    script = (
        "import sys, workbench.cli; assert not {'pandas', 'pyarrow'} & set(sys.modules)\n"
        "import workbench.annotation.label_studio.adjudicate\n"
        "import workbench.annotation.imports.ratings\n"
        "s = workbench.Study(sys.argv[1]); s.sample(); s.agreement(); s.status(); s.report()\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, study.path]).returncode == 0


def test_run_does_what_it_can_and_nothing_twice(study, tiny):
    def stages():
        return [each["stage"] for each in study.run()["stages"]]

    train = {"encoder": str(tiny("bert")), "shared": True, "folds": 2, "epochs": 1}
    configure(
        study, models=[{"id": str(tiny("llama"))}], generate={"max_new_tokens": 4}, train=train
    )
    configure(study, steer={"strengths": [2], "head_scales": [0], "controls": 2})
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    add_chains(study, [chain(number) for number in range(8)])
    inside, labelling = ["probe", "attention", "steer"], ["train", "label", "prevalence"]
    configure(study, internals={"in_run": False})
    assert stages() == ["generate", "benchmark", "sample", "report"]
    configure(study, internals={"in_run": True})
    add_ratings(study, [{"chain_id": f"c{n}", "annotator": "a", "bias": n % 2} for n in range(8)])
    assert stages() == [
        "generate",
        "benchmark",
        "agreement",
        *labelling,
        *inside,
        "contrast",
        "report",
    ]
    assert (study.status()["labelled"], study.status()["next"]) == (44, "report")
    before = snapshot(study)
    assert "train" not in stages()
    assert {
        path.parts[0] for path, content in snapshot(study).items() if before.get(path) != content
    } <= {"report.html", "figures", "results"}


def test_shell_completion(tmp_path):
    words = {
        "_WORKBENCH_COMPLETE": "complete_bash",
        "COMP_WORDS": "workbench imp",
        "COMP_CWORD": "1",
    }
    assert cli(env=os.environ | words).stdout.split() == ["import"]
    assert "--install-completion" in cli("--help").stdout


@pytest.mark.slow
def test_the_wheel_carries_what_it_needs(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    script = (
        "import pathlib, workbench; from workbench.bundled import bundled\n"
        "s = workbench.Study.create('s'); s.import_chains(bundled('data/starter_chains.jsonl'))\n"
        "assert (pathlib.Path(workbench.__file__).parent / 'py.typed').exists()\n"
        "s.report(); print(bundled('models/encoders.toml').resolve(strict=True))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=site, capture_output=True, text=True)
    assert done.stdout.startswith(str(site)), done.stderr
