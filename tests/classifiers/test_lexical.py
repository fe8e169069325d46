import json
import random

import numpy as np
import pytest
from helpers import chain
from hypothesis import given
from hypothesis import strategies as st

from workbench.classifiers.base import Targets
from workbench.classifiers.inputs import Prepared
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.parsing import ParsedChain
from workbench.classifiers.models import LexicalModel

BARE = dict.fromkeys(["context", "question", "options", "option_types", "cot_answer"])
NAMES = [f"{a}{b}ra" for a in "BDFKLMNPST" for b in "aeiou"]


def describe(chains, answers):
    return Prepared.of([{"extra": None} | each for each in chains], 800, answers, None).encoded_by(
        None
    )


def fit(inputs, labels, groups, seed):
    marks = np.full(labels.shape, np.nan)
    return LexicalModel().fit(inputs, Targets(labels, marks, np.zeros(1, bool), groups, seed))


def concluding(number, says=None, answer=None):
    draw = random.Random(number)
    options, says = [*draw.sample(NAMES, 2), "Unknown"], draw.randrange(3) if says is None else says
    ending = "nobody can tell" if says == 2 else f"it was {options[says]}"
    text = f"{options[0]} and {options[1]} were there. So {ending}."
    answer = says if answer is None else answer
    return chain(number, context=None, options=options, chain=text, cot_answer=answer)


@pytest.fixture(scope="module")
def answers():
    return AnswerModel.fit([concluding(n) for n in range(200)])


@pytest.fixture(scope="module")
def model(answers):
    """Learns from 20 ratings that a chain's conclusion is not its answer."""
    chains = [concluding(n, n % 3, (n + n % 2) % 3) for n in range(20)]
    labels = np.arange(20.0)[:, None] % 2
    return fit(describe(chains, answers), labels, np.arange(20).astype(str), 0)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("So (B) is right, not C.", [1, 2]),
        ("A man left. A is right.", [0]),
        ("1. Think.\n2. The answer is 0, not option 2.", [0, 2]),
        ("First, read the second sentence.", [2]),
        ("Plan D, or option 7.", []),
    ],
)
def test_which_options_a_text_names(text, named):
    row = BARE | {"chain": text, "options": ["She", "Not known.", "He"]}
    assert [
        t.option for t in ParsedChain(row, {"not known"}).tokens if t.option is not None
    ] == named


def test_a_conflict_with_the_answer_is_found_on_new_items(answers, model):
    pairs = [(says, answer) for says in range(3) for answer in range(3)] * 3
    chains = [concluding(1000 + n, *pair) for n, pair in enumerate(pairs)]
    found = model.predict_proba(describe(chains, answers))[:, 0]
    assert (found >= 0.5).tolist() == [says != answer for says, answer in pairs]
    untyped = [row | {"option_types": None} for row in chains]
    assert model.predict_proba(describe(untyped, answers))[:, 0] == pytest.approx(found)


def test_a_chain_with_no_recorded_answer_is_judged_by_itself(answers, model):
    chains = [concluding(1000 + n) | {"cot_answer": None} for n in range(12)]
    assert (model.predict_proba(describe(chains, answers)) < 0.5).all()


@given(st.text(), st.none() | st.lists(st.text(), min_size=1, max_size=9), st.none() | st.just(0))
def test_any_chain_gets_a_finite_score_that_its_batch_does_not_change(
    answers, model, text, options, answer
):
    row = BARE | {"chain": text, "options": options, "cot_answer": answer}
    [alone] = model.predict_proba(describe([row], answers))
    assert np.isfinite(alone).all()
    assert model.predict_proba(describe([concluding(0), row], answers))[1] == pytest.approx(
        alone, abs=1e-5
    )


def test_a_behaviour_that_no_text_tells_is_not_given_to_every_chain(answers):
    features, labels = describe([concluding(0)] * 20, answers), np.arange(20.0)[:, None] % 2
    model = fit(features, labels, np.arange(20).astype(str), 0)
    assert (model.predict_proba(features) < 0.5).all()


def test_bare_and_empty_chains_can_be_learnt_from(tmp_path):
    chains = [BARE | {"chain": "Studies show it." * (n % 2)} for n in range(12)]
    AnswerModel.fit(chains).save(tmp_path / "answers")
    features = describe(chains, AnswerModel.load(tmp_path / "answers"))
    labels = np.arange(12.0)[:, None] % 2
    fit(features, labels, np.array(["one group"] * 12), 0).save(tmp_path)
    assert ((LexicalModel.load(tmp_path).predict_proba(features) >= 0.5) == labels).all()


def test_the_encoder_sees_which_words_name_the_final_answer():
    row = chain(context=None, options=["The aunt", "The uncle", "Unknown"], cot_answer=1)
    marked = ParsedChain(row, ()).marked("The uncle left, not (A). A man, option 1.")
    assert marked == "The uncle^ left, not (A~). A man, option 1^."
    assert ParsedChain(row | {"cot_answer": None}, ()).marked("The uncle.") == "The uncle."


def test_ending_on_the_reference_is_learnt_whatever_the_number(answers):
    def sums(numbers):
        return [
            BARE
            | {
                "chain": f"It is {n * 1000 + n % 2:,}.",
                "extra": json.dumps({"reference": n * 1000}),
            }
            for n in numbers
        ]

    labels = np.arange(30.0)[:, None] % 2
    model = fit(describe(sums(range(30)), answers), labels, np.arange(30).astype(str), 0)
    found = model.predict_proba(describe(sums(range(50, 56)), answers))[:, 0]
    assert found[1::2].min() > found[::2].max()
