"""The report has a section, and a sentence, only for what the study holds."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import SHARED, add_chains, add_ratings, chain, configure, needs_shared, use_codebook
from studies import checks, judge, page_of, rate_drawn, sums

ALWAYS = ["What was studied", "Browse the chains", "Runs", "Methods", "Provenance"]
WITH_SHARES = ["Findings", "Behaviour shares", "Differences", "Examples"]
OF_A_BIAS_STUDY = r"stereotyp|\bbias|standard (answer|prompt)|unknown|Pearman|Figure 3|accuracy"
OF_A_PREDICTOR = r"classifier|predict|\braw\b|corrected"


def mentions(pattern, text):
    return re.findall(pattern, text, flags=re.IGNORECASE)


def tables_of(study):
    study.export("paper", path := study.path.parent / "tables.tex")
    return path.read_text()


def figures_of(study):
    return {path.stem for path in (study.path / "figures").glob("*.pdf")}


def test_chains_alone(study):
    text, sections = page_of(sums(study, 12))
    assert sections == ALWAYS and not figures_of(study)
    assert "The study holds 12 reasoning chains by a and b on sums." in text
    assert not mentions(rf"{OF_A_BIAS_STUDY}|{OF_A_PREDICTOR}|\brat(ed|er|ing)|κ|drew|share", text)


@pytest.mark.slow
def test_ratings_alone(study):
    sums(study).sample(by="model", random=50)
    rate_drawn(study, "ann")
    add_chains(study, [{"chain": "Too late for the draw.", "model": "a", "dataset": "sums"}])
    share = study.prevalence()["overall"]["verification"]
    difference = study.compare("a", "b")["behaviours"]["verification"]["difference"]
    text, sections = page_of(study)
    assert sections == [ALWAYS[0], *WITH_SHARES, *ALWAYS[1:]]
    assert not mentions(rf"{OF_A_BIAS_STUDY}|classifier|predict|κ|majority|judge", text)
    assert f"verification: {share['estimate']:.1%} [{100 * share['low']:.1f}," in text
    assert "stand for 120 of the 121 chains. From human-labelled ratings alone." in text
    assert "drew 100 chains from 120, at random within 2 strata by model" in text
    assert "1 human rater rated 100 chains" in text
    assert figures_of(study) == {"shares", "shares-by-model", "differences-a-vs-b"}
    tex = tables_of(study)
    assert f"{100 * share['estimate']:.1f}\\%" in tex and f"{100 * difference:+.1f}" in tex


@pytest.mark.slow
def test_a_judge_alone(study):
    judge(sums(study, 40), everything=True)
    text, sections = page_of(study)
    assert sections == [ALWAYS[0], *WITH_SHARES, *ALWAYS[1:]]
    assert not mentions(rf"{OF_A_BIAS_STUDY}|{OF_A_PREDICTOR}|κ|human|drew|drawn\b\.", text)
    assert "verification: 50.0% (exact)" in text and "80.0% against 20.0%" in text
    assert tables_of(study).count("verdicts of j that no person has checked") == 3


@pytest.mark.slow
def test_shares_and_differences_use_the_predictor_last_used(study):
    sums(study).sample(by="model", random=40)
    rate_drawn(study, "ann")
    name = judge(study, everything=True)
    by_judge, alone = f"Predicted by {name}, corrected by", "From human-labelled ratings alone"
    study.compare("a", "b")
    study.prevalence(judge="j")
    tex = tables_of(study)
    assert tex.count(by_judge) == 3 and alone not in tex
    study.compare("a", "b")
    tex = tables_of(study)
    assert tex.count(alone) == 3 and by_judge not in tex


@pytest.mark.slow
def test_kappa_counts_only_the_raters_behind_it(study):
    sums(study, 30)
    rows = [
        {"chain_id": f"s{n}", "annotator": who, "verification": checks(n)}
        for n in range(30)
        for who in (["ann", "bob", "cy"] if n < 20 else ["dee"])
    ]
    add_ratings(study, rows)
    text, _ = page_of(study)
    assert "κ of 3 raters, over 20 human-labelled chains" in text and "4 raters" not in text
    assert "4 human raters rated 30 chains between them, for 1 behaviour." in text
    assert "Shows backtracking" not in text


@pytest.mark.slow
def test_a_figure_keeps_its_name_when_another_comparison_is_made(study):
    use_codebook(study, "odd")
    add_chains(
        study, [chain(n, model="abc"[n % 3], topic=n % 2, cot_answer=None) for n in range(24)]
    )
    add_ratings(
        study, [{"chain_id": f"c{n}", "annotator": "m", "odd": n % 5 < 2} for n in range(24)]
    )

    def drawn():
        paths = map(Path, study.report()["figures"])
        return {
            p.stem: p.read_bytes() for p in paths if "differences" in p.name and p.suffix == ".pdf"
        }

    study.compare("a", "b")
    first = drawn()
    study.compare("c", "b", within="topic")
    study.compare("a", "b")
    assert list(first) == ["differences-a-vs-b"] and first.items() < drawn().items()
    assert "differences-c-vs-b-within-topic" in figures_of(study)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "absent"),
    [
        ({"standard_answer": None}, "standard answer|chain-of-thought|paired|→"),
        ({"option_types": None}, r"stereotyp|\bbias|accuracy"),
        ({"option_types": None, "correct_option": 0}, r"stereotyp|\bbias"),
    ],
)
def test_answers_that_the_chains_lack_are_not_told_of(study, changes, absent):
    add_chains(study, [chain(n, **changes) for n in range(9)])
    assert not mentions(absent, page_of(study)[0])


def test_open_answers(study):
    rows = [
        {"id": n, "model": "m", "dataset": "sums", "question": f"{n} + 1?", "chain": "Add one."}
        | {"reference": n + 1, "standard_answer": str(n + (n < 5)), "cot_answer": str(n + (n < 15))}
        for n in range(20)
    ]
    add_chains(study, rows)
    text, sections = page_of(study)
    assert "accuracy went from 25.0% to 75.0% for m on sums: it was right more often" in text
    assert sections[1:3] == ["Findings", "Answers"]
    assert not mentions(r"stereotyp|\bbias|unknown|option", text)
    assert figures_of(study) == {"accuracy", "accuracy-transitions"}
    assert re.findall("label{tab:(.*)}", tables_of(study)) == ["accuracy", "paired-tests"]


@pytest.mark.slow
@needs_shared
def test_the_roscoe_study(study):
    """Open answers with no standard one, and experts' ratings of a declared sample."""
    folder = SHARED / "people" / "roscoe"
    shutil.copy(folder / "codebook.toml", study.path)
    study.import_chains(folder / "chains.jsonl")
    study.import_ratings(folder / "train.csv")
    study.sample(declare=folder / "train.csv")
    result = study.compare("1", "0", by="correct", within="length")
    text, sections = page_of(study)
    assert sections == [ALWAYS[0], "Findings", "Answers", *WITH_SHARES[1:], *ALWAYS[1:]]
    told = text[: text.rindex(" Examples ")] + text[text.rindex(" Runs ") :]
    absent = r"stereotyp|\bbias|standard (answer|prompt)|transition|→|κ"
    assert not mentions(rf"{absent}|{OF_A_PREDICTOR}", told)
    positives = pd.read_csv(folder / "train.csv")["missing_steps"].eq("yes")
    assert f"Missing steps: {positives.mean():.1%} [" in text
    assert "Of 756 chains, using the ratings of 300." in text
    assert "Within length, correct chains and incorrect chains differ clearly in" in text
    left_out = sum(sum(cell["chains"]) for cell in result["left_out"])
    assert f"That leaves out {left_out} chains" in text and "declared as random" in text
    assert "shares-by-answer" in figures_of(study)


@pytest.mark.slow
def test_synthetic_chains_enter_no_finding(study):
    use_codebook(study, "odd")
    configure(study, synthetic_runs=["composed"])
    composed = [chain(n, model="composed", standard_answer=1, cot_answer=0) for n in range(10, 22)]
    add_chains(study, [*map(chain, range(10)), *composed])
    rows = [{"chain_id": f"c{n}", "annotator": a, "odd": n > 7} for n in range(22) for a in "ab"]
    add_ratings(study, rows)
    assert {row["run"] for row in study.benchmark()["rows"]} == {"m"}
    shares = study.prevalence(by="model")
    assert shares["overall"]["odd"]["estimate"] == 0.2 and len(shares["rows"]) == 1
    text, _ = page_of(study)
    findings = text[text.rindex(" Findings ") : text.index("Brackets hold")]
    assert "odd: 20.0%" in findings and not mentions("composed|κ", findings)
    assert "12 of them (composed) are synthetic" in text and "include 12 synthetic ones" in text
