"""Measures `discover`: planted habits, false alarms, known behaviours, time and memory.

    python -m benchmarks.discovery FOLDER WORK [speed | planted | null | known | memory]...

FOLDER has chains.jsonl, model_ratings.csv and model_evidence.csv. The studies are kept in WORK,
and share one cache of embeddings. It fails if a target is missed.
"""

import argparse
import json
import random
import re
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import hardware, whole_command
from workbench import Study
from workbench.analysis.discovery.sentences import CACHED, sentences_of
from workbench.hashing import derive_seed
from workbench.study.folder import StudyFolder
from workbench.study.table import Table

HABITS = tomllib.loads(Path(__file__).with_name("habits.toml").read_text())
_KNOWN = ("backtracking", "stereotype_caution")
_LEAST_LIFT = 4
_FEWEST_RATED = 10
_UNSEEN = "\t"
"""After a space, it makes another text of a sentence, with the same words."""


@dataclass
class Bench:
    folder: Path
    work: Path

    def chains(self) -> list[dict]:
        return list(map(json.loads, (self.folder / "chains.jsonl").read_text().splitlines()))

    def study(self, name: str, chains: list[dict], is_cached: bool = True) -> Study:
        shutil.rmtree(self.work / name, ignore_errors=True)
        study = Study.create(self.work / name)
        file = self.work / f"{name}.jsonl"
        file.write_text("".join(json.dumps(each) + "\n" for each in chains))
        study.import_chains(file)
        if is_cached and (self.work / "speed" / "cache").exists():
            shutil.copytree(self.work / "speed" / "cache", study.path / "cache")
        return study


def plant(chains: list[dict], wordings: list[str], draw: random.Random) -> set[str]:
    """Deals the chains to sides A and B, and adds a wording to a quarter of A's. Returns those."""
    draw.shuffle(chains)
    for number, chain in enumerate(chains):
        chain["side"] = "AB"[number % 2]
    for chain in (planted := chains[::8]):
        text = chain["chain"]
        ends = [n + 1 for n in range(len(text) - 1) if text[n] == "." and text[n + 1].isspace()]
        at = draw.choice(ends or [0])
        chain["chain"] = f"{text[:at]} {draw.choice(wordings)} {text[at:]}"
    return {chain["id"] for chain in planted}


def f1(found: set[str], truth: set[str]) -> float:
    return 2 * len(found & truth) / (len(found) + len(truth))


def speed(bench: Bench) -> bool:
    study = bench.study("speed", bench.chains(), is_cached=False)
    first, second = (whole_command("discover", "--json", "--study", study.path) for _ in range(2))
    for name, each in (("first", first), ("second", second)):
        print(
            f"{name} call: {each.seconds:.0f} s, {each.seconds / 600:.2f} of the budget, "
            f"{each.megabytes:,.0f} MB, {each.result['embedded']:,} texts embedded"
        )
    return first.seconds < 600 and second.result["embedded"] == 0


def planted(bench: Bench, parts: tuple[str, ...] = ("tuning", "held_out")) -> bool:
    scores = []
    for part in parts:
        for name, wordings in HABITS[part].items():
            chains = bench.chains()
            truth = plant(chains, wordings, random.Random(name))
            study = bench.study("planted", chains)
            found = study.discover("A", "B", by="side")["candidates"]
            confirmed = [each for each in found if each["confirmed"]]
            matches = study.table("candidates").groupby("candidate")["source_id"].agg(set)
            own = [f1(matches[each["number"]], truth) for each in confirmed[:3]]
            scores.append(max(own, default=0))
            print(
                f"{part:9}{name:22} F1 of the first three confirmed: {np.round(own, 2)}, of "
                f"{len(confirmed)}; {found[0]['phrases']}",
                flush=True,
            )
    return min(scores) >= 0.7


def null(bench: Bench, runs: int = 20) -> bool:
    """Random halves of the chains, and of the groups, where near copies could mislead."""
    chains = bench.chains()
    columns = [(unit, f"{unit}_{run}") for unit in ("id", "group") for run in range(runs)]
    for unit, column in columns:
        units = sorted({each[unit] for each in chains})
        half = set(random.Random(column).sample(units, len(units) // 2))
        for chain in chains:
            chain[column] = "AB"[chain[unit] in half]
    study = bench.study("null", chains)
    alarms = {"id": 0, "group": 0}
    for unit, column in columns:
        found = study.discover("A", "B", by=column)["candidates"]
        alarms[unit] += any(each["confirmed"] for each in found)
        least = min(each["p_holm"] for each in found)
        print(f"{column}: {len(found)} tested, least p {least:.3f}; alarms: {alarms}", flush=True)
    return max(alarms.values()) <= runs / 20


def known(bench: Bench, seeds: int = 5) -> bool:
    """A candidate stands for a behaviour if its passages lie in the marked paragraphs four times
    as often as the rated chains' sentences do. Several seeds, since each divides the groups anew.
    """
    study = bench.study("known", bench.chains())
    rated = set(pd.read_csv(bench.folder / "model_ratings.csv")["chain_id"])
    evidence = pd.read_csv(bench.folder / "model_evidence.csv")
    chains = [each for each in bench.chains() if each["id"] in rated]
    every = sentences_of(chains).table
    every["source_id"] = [chains[place]["id"] for place in every["chain"]]

    def is_marked(spans: pd.DataFrame, name: str) -> pd.Series:
        own = evidence[evidence["behaviour"] == name]
        pairs = spans.reset_index().merge(own, left_on="source_id", right_on="chain_id")
        hits = pairs.loc[(pairs.start_x < pairs.end_y) & (pairs.end_x > pairs.start_y), "index"]
        return pd.Series(spans.index.isin(hits), spans.index)

    met = []
    settings = (study.path / "study.toml").read_text()
    for seed in range(seeds):
        (study.path / "study.toml").write_text(settings.replace("seed = 0", f"seed = {seed}"))
        found = study.discover()["candidates"]
        spans = study.table("candidates").query("source_id in @rated and candidate <= 20")
        for name in _KNOWN:
            shares = is_marked(spans, name).groupby(spans["candidate"]).agg(["mean", "size"])
            best = shares.loc[shares["size"] >= _FEWEST_RATED, "mean"].idxmax()
            share, usual = shares["mean"][best], is_marked(every, name).mean()
            truth = set(evidence.loc[evidence["behaviour"] == name, "chain_id"])
            score = f1(set(spans.loc[spans["candidate"] == best, "source_id"]), truth)
            met.append(share >= _LEAST_LIFT * usual)
            print(
                f"seed {seed} {name:19} candidate {best:2}: {share:.0%} of {shares['size'][best]} "
                f"passages marked, against {usual:.1%}; chain F1 {score:.2f}; "
                f"{found[best - 1]['phrases']}",
                flush=True,
            )
    return all(met[: len(_KNOWN)])


def memory(bench: Bench, times: int = 10) -> bool:
    """Each copy of a chain has groups and sentences of its own, so nothing is shared.

    The cache is given the original's vector for each, with noise. One in a hundred is left out,
    so that the encoder is loaded and runs, as in a first call.
    """
    copies = [
        chain
        | {"id": f"{chain['id']}/{copy}", "group": f"{chain['group']}/{copy}"}
        | {"chain": re.sub(r"(?<=\w) ", " " + _UNSEEN * copy, chain["chain"])}
        for copy in range(times)
        for chain in bench.chains()
    ]
    study = bench.study("memory", copies)
    [folder] = (study.path / "cache").iterdir()
    cache = Table(folder, CACHED)
    stored = {row["key"]: np.frombuffer(row["vector"], np.float16) for row in cache.rows()}
    noise = np.random.default_rng(0).normal(0, 0.01, (9973, len(next(iter(stored.values())))))
    texts = sentences_of(StudyFolder(study.path).chains.rows()).texts
    usual = list(stored.values())

    def near(number: int, text: str) -> bytes:
        original = stored.get(derive_seed(text.replace(_UNSEEN, "")), usual[number % len(usual)])
        return (original + noise[number % len(noise)]).astype(np.float16).tobytes()

    cache.append(
        {"key": derive_seed(text), "vector": near(number, text)}
        for number, text in enumerate(texts)
        if number % 100 and _UNSEEN in text
    )
    timed = whole_command("discover", "--json", "--study", study.path)
    print(
        f"{timed.result['chains']:,} chains, {len(texts):,} different sentences, "
        f"{timed.result['embedded']:,} embedded: {timed.megabytes:,.0f} MB, {timed.seconds:.0f} s"
    )
    return timed.megabytes < 2000


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, planted, null, known, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()
    print(hardware())
    results = [parts[name](Bench(given.folder, given.work)) for name in given.parts]
    sys.exit(not all(results))
