import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import (
    add_chains,
    add_ratings,
    chain,
    cli,
    configure,
    copy_of,
    exported,
    reword,
    snapshot,
    use_codebook,
)
from ppi_py import ppi_mean_pointestimate

from workbench import Study, WorkbenchError
from workbench.analysis.prevalence.audits import lacking_held_out
from workbench.study.folder import StudyFolder

SIZE = 900
_draw = random.Random(0)
TRUTH = {f"c{n}": _draw.random() < 0.3 for n in range(SIZE)}
CORPUS = [
    chain(
        n,
        item_id=n // 3,
        question="Who?",
        model="ab"[n % 2],
        topic="early" if n < 800 else "late",
        chain="studies show" if TRUTH[f"c{n}"] ^ (_draw.random() < 0.1) else "a guess",
    )
    for n in range(SIZE)
]


def rate(study, source_ids, **changes):
    rows = [
        {"chain_id": n, "annotator": "m", "cites": TRUTH[n], "plain": not TRUTH[n]}
        for n in source_ids
    ]
    add_ratings(study, [row | changes for row in rows], kind="model")


def drawn(study, number):
    return [row["source_id"] for row in exported(study, "sample") if row["round"] == number]


def estimate(study):
    return study.prevalence()["overall"]["cites"]


@pytest.fixture(scope="module")
def audited(tmp_path_factory, tiny):
    study = Study.create(tmp_path_factory.mktemp("prevalence") / "study")
    use_codebook(study, "cites", "plain")
    configure(study, train={"encoder": str(tiny("bert")), "folds": 3, "shared": True})
    add_chains(study, CORPUS)
    study.sample(random=150)
    rate(study, drawn(study, 1))
    study.train()
    study.prevalence()
    return study


@pytest.fixture
def study(audited, tmp_path):
    return copy_of(audited, tmp_path)


def test_a_simple_random_sample_agrees_with_ppi_python(study):
    held_out = pd.read_parquet(study.path / "tables" / "held_out").query("behaviour == 'cites'")
    held_out, sample = held_out.set_index("chain_id"), pd.DataFrame(exported(study, "sample"))
    predictions = held_out["label"].astype(float)
    [expected] = ppi_mean_pointestimate(
        sample["source_id"].map(TRUTH).to_numpy(dtype=float),
        predictions[sample["chain_id"]].to_numpy(),
        predictions.to_numpy(),
    )
    share = estimate(study)
    assert len(predictions) == SIZE and share["estimate"] == pytest.approx(expected, abs=0.002)
    assert share["low"] < np.mean(list(TRUTH.values())) < share["high"]
    assert share["raw"] == pytest.approx(np.mean([r["cites"] for r in exported(study, "labels")]))
    assert (share["rated"], share["effective_size"]) == (150, pytest.approx(150))


@pytest.mark.parametrize("epochs", [0, 1])
def test_the_correction_uses_the_out_of_fold_predictions(study, epochs):
    configure(study, train={"lexical_weight": 0, "epochs": epochs})
    card = study.train()
    study.prevalence()
    held_out = pd.read_parquet(study.path / "tables" / "held_out").query("classifier == 'v2'")
    examples = pd.read_parquet(f"{card['path']}/examples.parquet")
    both = examples.merge(held_out, on=["chain_id", "behaviour"])
    assert len(both) == 300
    assert both["probability"].tolist() == pytest.approx(
        both["out_of_fold_probability"].tolist(), abs=1e-5
    )


def test_an_audit_of_groups_that_were_not_trained_on_needs_no_second_labelling(study):
    shutil.rmtree(study.path / "tables" / "frames")
    shutil.rmtree(study.path / "tables" / "held_out")
    add_chains(study, [chain(n, model="new", chain="studies show") for n in range(1000, 1060)])
    study.sample(random=40, model="new")
    rows = [{"chain_id": n, "annotator": "m", "cites": "yes"} for n in drawn(study, 1)]
    add_ratings(study, rows, kind="model")
    assert estimate(study)["estimate"] == pytest.approx(1)
    assert not lacking_held_out(StudyFolder(study.path), study.classifier())


def test_undrawn_uncertain_and_reviewed_ratings_never_enter(study):
    before = estimate(study)
    study.sample(uncertain=30)
    taken = {*drawn(study, 1), *drawn(study, 2)}
    rate(study, [*drawn(study, 2), *sorted(TRUTH.keys() - taken)[:40]], cites="yes")
    rate(study, drawn(study, 1), cites="yes", annotator="lead", role="review")
    result = study.prevalence()
    assert result["overall"]["cites"] == before


def test_an_unrated_round_changes_nothing_and_a_rated_one_narrows_the_interval(study):
    before = estimate(study)
    study.sample(per_stratum=2)
    study.sample(random=before["more_for_width"])
    waiting = estimate(study)
    assert waiting["missing"] == 36 + before["more_for_width"]
    for key in ("estimate", "low", "high", "effective_size"):
        assert waiting[key] == pytest.approx(before[key])
    rate(study, drawn(study, 2) + drawn(study, 3))
    after = estimate(study)
    assert before["high"] - before["low"] > 0.1 > 0.85 * (after["high"] - after["low"]) > 0.05
    assert after["low"] < np.mean(list(TRUTH.values())) < after["high"]


def test_parts_add_up_and_small_ones_say_what_they_need(study):
    result = study.prevalence()
    for by, count in [("model", 2), ("dataset", 1), ("merged_transition", 4), ("transition", 9)]:
        rows = [row for row in result["rows"] if row["by"] == by]
        assert len(rows) == count and sum(row["chains"] for row in rows) == SIZE
        raw = sum(row["chains"] * row["behaviours"]["cites"]["raw"] for row in rows) / SIZE
        assert raw == pytest.approx(result["overall"]["cites"]["raw"])
    labels = pd.DataFrame(exported(study, "labels"))
    assert result["co_occurrence"]["cites"] == {
        "cites": labels["cites"].sum(),
        "plain": (labels["cites"] & labels["plain"]).sum(),
    }
    early, late = (row["behaviours"]["cites"] for row in study.prevalence(by="topic")["rows"])
    assert late["rated"] < 30 and late["high"] - late["low"] > 2 * (early["high"] - early["low"])
    wide = study.prevalence(by="topic", width=0.2)["rows"][1]["behaviours"]["cites"]
    assert 0 < wide["more_for_width"] < SIZE - 150


def test_chains_outside_the_frame_count_as_raw_alone_and_are_named(study):
    before = estimate(study)
    add_chains(study, [chain(n, model="new", chain="studies show") for n in range(1000, 1300)])
    result = study.prevalence()
    share = result["overall"]["cites"]
    assert (share["estimate"], share["covered"]) == (before["estimate"], SIZE)
    assert share["raw_covered"] == before["raw"] != share["raw"]
    assert "outside every draw's frame" in result["warnings"][-1]
    assert any("300 by another model" in warning for warning in result["warnings"])
    assert "300 chains of new on d" in result["warnings"][-1]


def test_without_folds_only_a_later_audit_corrects(study):
    study.train(folds=0)
    result = study.prevalence()
    assert result["overall"]["cites"]["estimate"] is result["corrected_by"] is None
    assert any("trained on 150 drawn chains" in warning for warning in result["warnings"])
    assert result["overall"]["cites"]["more_for_estimate"] <= 5
    study.sample(random=60)
    rate(study, audit := drawn(study, 2))
    labels = {row["source_id"]: row["cites"] for row in exported(study, "labels")}
    rates = pd.Series(TRUTH)[audit].groupby(labels).mean()
    expected = rates[list(labels.values())].mean()
    assert estimate(study)["estimate"] == pytest.approx(expected)


def test_a_changed_definition_is_not_corrected(study):
    reword(study, "Shows cites.", "Cites a lot.")
    rate(study, drawn(study, 1))
    overall = study.prevalence()["overall"]
    assert (overall["cites"]["estimate"], overall["cites"]["reason"]) == (None, "outdated")
    assert overall["plain"]["estimate"] is not None


def test_the_command_and_its_mistakes(study):
    before = snapshot(study)
    assert json.loads(cli("prevalence", "--json", cwd=study.path).stdout) == study.prevalence()
    assert f"{estimate(study)['estimate']:.1%}" in cli("prevalence", cwd=study.path).stdout
    for options, message in [({"by": "colour"}, "topic"), ({"width": 10}, "between 0 and 1")]:
        with pytest.raises(WorkbenchError, match=message):
            study.prevalence(**options)
    assert snapshot(study) == before


def test_figures_are_written_and_stale_ones_removed(study):
    folder = study.path / "figures"
    assert set(study.report()["figures"]) == set(map(str, folder.glob("[!.]*")))
    for name in ("shares", "differences-a-vs-b", "co-occurrence"):
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert f"{estimate(study)['estimate']:.1%}" in (study.path / "report.html").read_text()
    study.rename_run("a", "first")
    study.train(folds=2)
    study.label()
    shutil.rmtree(study.path / "tables" / "held_out")
    assert any("Run `workbench prevalence`" in each for each in study.report()["warnings"])
    assert not list(folder.glob("differences-a-vs-b.*"))
