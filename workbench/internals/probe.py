"""The `probe` stage: how well each layer's hidden state tells the model's answer type."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import cast

import numpy as np
import pandas as pd
import torch

from workbench.errors import Notice
from workbench.formats import words
from workbench.hashing import derive_seed, digest
from workbench.internals.activations import read_run
from workbench.internals.hidden import POSITIONS, read_states
from workbench.internals.probe_scores import confidences, rare_classes, score_probe
from workbench.internals.runs import LoadedRun, for_each_run
from workbench.progress import progress
from workbench.results.internals import ByRun, ProbePlace, ProbeScores, RunProbes
from workbench.rows import StoredProbe
from workbench.study.chains.answers import CONDITIONS
from workbench.study.folder import StudyFolder
from workbench.study.results import saved
from workbench.study.settings import InternalsSettings

# Part of each stored fit's key, so these must stay as they are whatever the functions are called.
_STORED_NAMES: dict[Callable, str] = {score_probe: "score_probe", confidences: "confidences"}


@dataclass(frozen=True)
class Job:
    heading: ProbePlace
    prompts: pd.DataFrame
    work: Callable[[torch.Tensor, pd.DataFrame, int, bool], ProbeScores | dict[str, float]]


def probe(study: StudyFolder, model: str | None, settings: InternalsSettings) -> ByRun[RunProbes]:
    return for_each_run(study, saved.PROBES, model, partial(_run, settings))


def choose_layers(activity: np.ndarray, seed: int) -> dict[int, str]:
    """The paper's four: the two with most SAS activity, the one with least, and a random one."""
    order = np.argsort(-activity.mean(1), kind="stable").tolist()
    roles = dict.fromkeys(order[:2], "high") | dict.fromkeys(order[2:][-1:], "low")
    rest = sorted(order[2:-1], key=lambda layer: derive_seed(seed, "layer", layer))
    return roles | dict.fromkeys(rest[:1], "random")


def _run(settings: InternalsSettings, loaded: LoadedRun) -> RunProbes:
    read = read_run(loaded, settings.limit, with_states=True)
    scores, prompts, warnings = read.scores, read.with_states, list(read.warnings)
    roles = choose_layers(scores.activity(), loaded.study.settings.seed)
    layers = list(range(scores.sas.shape[1])) if settings.all_layers else sorted(roles)
    jobs = []
    strongest = next(iter(roles))
    for dataset, both in prompts.groupby("dataset"):
        for condition in CONDITIONS:
            own = both[both["condition"] == condition]
            rare, warning = rare_classes(own)
            if rare:
                text = "On {dataset}, {condition}: {why}"
                warnings.append(
                    Notice(
                        "rare_classes",
                        text,
                        dataset=dataset,
                        condition=words(condition),
                        why=warning,
                    )
                )
            if len(rare) > 1:
                continue
            place = partial(ProbePlace, dataset=dataset, condition=condition)
            own = own[~own["answer"].isin(rare)]
            jobs += [
                Job(place(layer=layer, position=position), own, score_probe)
                for layer in layers
                for position in POSITIONS
            ]
            if condition == "cot":
                jobs.append(Job(place(layer=strongest, position=POSITIONS[0]), own, confidences))
    found = list(zip(jobs, _results(loaded, prompts, jobs, settings.paper_loss), strict=True))
    return {
        **loaded.heading(warnings),
        "chains": int(prompts["chain_id"].nunique()),
        "added": read.added,
        "layers": [{"layer": layer, "role": roles.get(layer)} for layer in layers],
        "rows": [
            {**job.heading, "role": roles.get(job.heading["layer"]), **cast(ProbeScores, result)}
            for job, result in found
            if job.work is score_probe
        ],
        "confidence_layer": strongest,
        "confidence": {
            chain_id: value
            for job, result in found
            if job.work is confidences
            for chain_id, value in cast(dict[str, float], result).items()
        },
    }


def _results(
    loaded: LoadedRun, prompts: pd.DataFrame, jobs: list[Job], paper_loss: bool
) -> list[object]:
    """Each fit is stored under a hash of its inputs, so a rerun fits only what has changed."""
    study = loaded.study
    keys = [
        digest(
            _STORED_NAMES[job.work],
            job.heading,
            job.prompts[["chain_id", "split"]].to_numpy().tolist(),
            study.settings.seed,
            paper_loss,
        )
        for job in jobs
    ]
    done = study.probes.values("key")
    lacking = [(key, job) for key, job in zip(keys, jobs, strict=True) if key not in done]
    states = lru_cache(maxsize=1)(lambda layer: read_states(loaded, layer, prompts))

    def fits() -> Iterator[list[StoredProbe]]:
        with progress(f"Probing {loaded.name}", len(lacking)) as advance:
            for key, job in sorted(lacking, key=lambda each: each[1].heading["layer"]):
                rows = prompts.index.get_indexer(job.prompts.index)
                own = states(job.heading["layer"])[rows, POSITIONS.index(job.heading["position"])]
                result = job.work(own, job.prompts, derive_seed(key), paper_loss)
                advance(1)
                yield [{"key": key, "result": json.dumps(result)}]

    if lacking:
        study.probes.append_as_computed(fits())
    stored = {row["key"]: row["result"] for row in study.probes.rows()}
    return [json.loads(stored[key]) for key in keys]
