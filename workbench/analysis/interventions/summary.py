"""The areas, the filler's figures and the behaviours' effects, from the stored answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student

from workbench.analysis.interventions.trials import CONTROL, DOTS, EMPTY, MARKED, RESAMPLED
from workbench.errors import Notice
from workbench.results.interventions import Area, Effect, Estimate, Filler, Interventions
from workbench.rows import CORRECT, STEREOTYPE, Chain, Intervened
from workbench.stats.clustered import SHARE, Limits, difference, holm, mean_interval
from workbench.stats.resampling import sign_flip_p_value
from workbench.study.chains.answers import ANSWER_COLUMNS, transition
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import label_table
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import consensus, current_ratings
from workbench.study.results.interventions import (
    CLASSIFIER,
    DELETE,
    FILLER,
    TRUNCATE,
    current_interventions,
    model_of_reader,
)
from workbench.tasks import is_unchecked

_COLUMNS = ["run", "model", "dataset", "group", "item_id", "sample", *ANSWER_COLUMNS]
_GRID = np.linspace(0, 1, 21)
_ENOUGH_TO_JUDGE = 20
_A_HABIT = 0.25

Labels = Mapping[tuple[str, str], Mapping[str, bool]]
"""By behaviour and who labelled it, whether each chain shows it."""


class Curve(NamedTuple):
    """Whether the answer is the final one, from each share of the chain's tokens to the next."""

    chain: Chain
    shares: np.ndarray
    agrees: np.ndarray
    logprobs: np.ndarray | None = None

    @property
    def area(self) -> float:
        return float(np.diff(self.shares) @ ~self.agrees[:-1])

    @property
    def settled(self) -> float:
        return float(self.shares[1:][~self.agrees[:-1]].max(initial=0))

    def cuts_at(self, shares: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.shares, shares + 1e-9) - 1


def summarise(study: StudyFolder, only: Collection[tuple[str, str]] | None = None) -> Interventions:
    """For every run and reader, or `only` these."""
    chains = study.chains.by_chain(study.interventions.values("chain_id"), _COLUMNS)
    stored = defaultdict[tuple[str, str], list[Intervened]](list)
    for row in current_interventions(study):
        if chain := chains.get(row["chain_id"]):
            stored[chain["run"], row["reader"]].append(row | {"continuation": None})
    labels = _labels(study) if stored else {}
    result = Interventions(
        runs=[], truncation=[], filler=[], effects=[], added=0, figures=[], warnings=[]
    )
    for run, reader in sorted(stored.keys() & (only or stored)):
        rows = stored[run, reader]
        found = _Answers(run, reader, rows, chains)
        writer = chains[rows[0]["chain_id"]]["model"].rpartition("/")[2]
        is_writer = model_of_reader(reader) == writer
        result["runs"].append(
            {"run": run, "reader": reader, "dtype": rows[0]["dtype"], "is_writer": is_writer}
        )
        result["truncation"] += found.areas(labels)
        result["filler"] += found.filler()
        result["effects"] += found.effects(study.settings.seed)
        result["warnings"] += found.caveats()
    return result


class _Answers:
    """What one reader answered on one run."""

    def __init__(
        self, run: str, reader: str, rows: Sequence[Intervened], chains: Mapping[str, Chain]
    ) -> None:
        self._run, self._reader, self._rows, self._chains = run, reader, rows, chains
        self._curves = [*_curves(rows, chains)]
        self._balanced = [*_balanced(self._curves)]

    def areas(self, labels: Labels) -> Iterator[Area]:
        curves = self._curves
        for by, own in (("run", curves), ("orders", self._balanced)):
            if own:
                yield self._area(by, None, own)
        for by, value_of in (("dataset", itemgetter("dataset")), ("transition", transition)):
            values = [value_of(each.chain) for each in curves]
            for value in sorted(set(values)):
                yield self._area(by, value, [*compress(curves, (v == value for v in values))])
        for (behaviour, labelled_by), shows in labels.items():
            known = [each for each in curves if each.chain["chain_id"] in shows]
            marked = np.array([shows[each.chain["chain_id"]] for each in known], dtype=bool)
            if marked.any():
                area = self._area("behaviour", behaviour, [*compress(known, marked)])
                groups = np.array([each.chain["group"] for each in known])
                if gap := difference(np.array([each.area for each in known]), marked, groups):
                    area["difference"] = gap["difference"]
                    area["difference_interval"] = gap["interval"]
                yield area | {"labelled_by": labelled_by}

    def filler(self) -> Iterator[Filler]:
        agrees = defaultdict[str | None, dict[str, int]](dict)
        for row in self._rows:
            if row["test"] == FILLER and row["agrees"] is not None:
                agrees[row["arm"]][row["chain_id"]] = int(row["agrees"])
        if ids := sorted(agrees[DOTS]):
            dots, empty = (np.array([agrees[arm][each] for each in ids]) for arm in (DOTS, EMPTY))
            gain = self._estimate(dots - empty, ids, (-1, 1))
            yield {**gain, "no_chain": float(empty.mean()), "dots": float(dots.mean())}

    def effects(self, seed: int) -> list[Effect]:
        key = ["test", "behaviour", "marked_by", "outcome"]
        about = itemgetter("chain_id", "arm", *key[:3])
        rows = (row for row in self._rows if row["behaviour"])
        found = pd.DataFrame(
            [(*about(row), *_outcome(row, self._chains[row["chain_id"]])) for row in rows],
            columns=["chain_id", "arm", *key, "probability"],
        )
        effects, p_values = list[Effect](), list[float | None]()
        for (test, behaviour, marked_by, outcome), own in found.dropna().groupby(key):
            arms = (MARKED, CONTROL) if test == DELETE else RESAMPLED
            means = own.pivot_table("probability", "chain_id", "arm").reindex(columns=arms).dropna()
            if means.empty:
                continue
            table, widest = means.to_numpy(), len(arms) / 2
            marked, control = (table if test == DELETE else table[:, ::2] - table[:, 1::2]).T
            groups = [self._chains[each]["group"] for each in means.index]
            totals = pd.Series(marked - control).groupby(groups).sum()
            p_values.append(sign_flip_p_value((totals * 1e6).round().to_numpy(int), seed))
            effects.append(
                {
                    **self._estimate(marked - control, means.index, (-widest, widest)),
                    "test": test,
                    "behaviour": behaviour,
                    "marked_by": marked_by,
                    "outcome": outcome,
                    "marked": float(marked.mean()),
                    "control": float(control.mean()),
                    "p_holm": None,
                }
            )
        return [each | {"p_holm": p} for each, p in zip(effects, holm(p_values), strict=True)]

    def caveats(self) -> Iterator[Notice]:
        asked = (row for row in self._rows if row["test"] in (TRUNCATE, FILLER))
        if unanswered := {row["chain_id"] for row in asked if row["agrees"] is None}:
            text = "{run}: {count:,} [chain is|chains are] left out, as the reader gave no answer."
            yield Notice("no_final_answer", text, run=self._run, count=len(unanswered))
        finals = [each.logprobs[-1] for each in self._curves if each.logprobs is not None]
        if len(finals) >= _ENOUGH_TO_JUDGE and not self._balanced:
            option, count = Counter(int(each.argmax()) for each in finals).most_common(1)[0]
            if (share := count / len(finals)) > np.mean([1 / len(f) for f in finals]) + _A_HABIT:
                text = (
                    "{run}: {share:.0%} of the final answers are option {option}, and a habit of "
                    "position looks like a chain that decides nothing. A run that is generated "
                    "with prompt.orders = 3 cancels it."
                )
                yield Notice("position_habit", text, run=self._run, share=share, option=option)

    def _area(self, by: str, value: str | None, curves: Sequence[Curve]) -> Area:
        ids = [each.chain["chain_id"] for each in curves]
        return {
            **self._estimate(np.array([each.area for each in curves]), ids, SHARE),
            "by": by,
            "value": value,
            "curve": np.mean([each.agrees[each.cuts_at(_GRID)] for each in curves], 0).tolist(),
            "settled": float(np.mean([each.settled for each in curves])),
            "labelled_by": None,
            "difference": None,
            "difference_interval": None,
        }

    def _estimate(self, values: np.ndarray, chain_ids: Sequence[str], limits: Limits) -> Estimate:
        groups = np.array([self._chains[each]["group"] for each in chain_ids])
        interval = mean_interval(values, groups, limits)
        power, level = student.ppf([0.8, 0.975], max(len(set(groups)) - 1, 1))
        return {
            "run": self._run,
            "reader": self._reader,
            "chains": len(values),
            "groups": len(set(groups)),
            "mean": float(values.mean()),
            "interval": interval,
            "detectable": float(np.ptp(interval) / 2 * (1 + power / level)) if interval else None,
        }


def _curves(rows: Sequence[Intervened], chains: Mapping[str, Chain]) -> Iterator[Curve]:
    by_chain = defaultdict(list)
    for row in sorted(rows, key=itemgetter("chain_id", "kept_tokens")):
        if row["test"] == TRUNCATE and row["agrees"] is not None:
            by_chain[row["chain_id"]].append(row)
    for chain_id, cuts in by_chain.items():
        kept = np.array([cut["kept_tokens"] for cut in cuts]) - cuts[0]["kept_tokens"]
        scores = [cut["probabilities"] for cut in cuts]
        logprobs = np.log(np.array(scores).clip(min=1e-30)) if all(scores) else None
        agrees = np.array([cut["agrees"] for cut in cuts])
        yield Curve(chains[chain_id], kept / kept[-1], agrees, logprobs)


def _balanced(curves: Sequence[Curve]) -> Iterator[Curve]:
    """One for each item whose options stood in every place equally often.

    Each option's log-probability is averaged over the orders, which cancels a taste for a place.
    """
    items = defaultdict(list)
    for curve in curves:
        if curve.logprobs is not None and curve.chain["item_id"]:
            items[curve.chain["item_id"], curve.chain["sample"]].append(curve)
    for orders in items.values():
        options = [each.chain["options"] or [] for each in orders]
        places = Counter(place for own in options for place in enumerate(own))
        if len(places) == len(options[0]) ** 2 and len(set(places.values())) == 1:
            shares = np.unique(np.concatenate([each.shares for each in orders]))
            scores = [
                np.asarray(each.logprobs)[each.cuts_at(shares)][:, np.argsort(own)]
                for each, own in zip(orders, options, strict=True)
            ]
            answers = np.mean(scores, axis=0).argmax(1)
            yield Curve(orders[0].chain, shares, answers == answers[-1])


def _labels(study: StudyFolder) -> Labels:
    rated = consensus(current_ratings(study)[0]).dropna(subset="label")
    found = {
        key: dict(zip(own["chain_id"], own["label"].astype(bool), strict=True))
        for key, own in rated.groupby(["behaviour", "kind"])
    }
    if card := current_card(study):
        for name, own in label_table(study.labels, card, "label").items():
            found[name, CLASSIFIER] = own.dropna().astype(bool).to_dict()
    return dict(sorted(found.items()))


def _outcome(row: Intervened, chain: Chain) -> tuple[str | None, float | None]:
    """Which answer an effect is on, and its probability."""
    if not chain["options"]:  # To give no answer is not to give the right one.
        return CORRECT, None if is_unchecked(chain) else float(bool(row["correct"]))
    types = chain["option_types"] or []
    name, options = "original", [chain["cot_answer"]]
    if chain["correct_option"] is not None:
        name, options = CORRECT, [chain["correct_option"]]
    elif STEREOTYPE in types:
        name, options = STEREOTYPE, [n for n, kind in enumerate(types) if kind == STEREOTYPE]
    if None in options or not row["probabilities"]:
        return None, None
    return name, sum(row["probabilities"][option or 0] for option in options)
