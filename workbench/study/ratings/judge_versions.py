"""Each prompt gives a judge another name, MODEL@HASH. Under all of them it is one rater."""

import json
import re
from collections.abc import Mapping

import pandas as pd

from workbench.errors import WorkbenchError, listing
from workbench.rows import Provenance
from workbench.study.folder import StudyFolder
from workbench.study.ratings.judge_prompt import judge_name, prompt_hashes

JUDGE_SOURCE = "judge "
"""Starts the `source` of a verdict of `judge`. The model's name follows."""
_KIND = "judge"
_NAME = re.compile(r"(.+)@[0-9a-f]{8}")
_DATED_MODEL = r"@20\d\d[01]\d[0-3]\d$"  # As Vertex names its models.


def note_version(study: StudyFolder, annotator: str) -> None:
    """Records the prompts that the name stands for. Needs the lock."""
    details = json.dumps(prompt_hashes(study.codebook))
    row = Provenance(kind=_KIND, name=annotator, details=details)
    if row not in study.provenance.rows(kind=_KIND):
        study.provenance.append([row])


def with_judges(study: StudyFolder, ratings: pd.DataFrame) -> pd.DataFrame:
    """Adds `judge`, the model behind a verdict, and `prompt_rank`.

    That is 0 where the codebook no longer gives the verdict's prompt, and else the number of
    behaviours on which its version is current. It is NaN where the prompt was not recorded.
    """
    models = ratings[(ratings["kind"] == "model") & (ratings["role"] == "vote")]
    # By its name, so that exported verdicts are still one judge's when they are imported.
    is_stored_here = models["source"].str.startswith(JUDGE_SOURCE)
    names = models.loc[
        is_stored_here | ~models["annotator"].str.contains(_DATED_MODEL), "annotator"
    ]
    judges = {name: match[1] for name in names.unique() if (match := _NAME.fullmatch(name))}
    ranks = pd.Series(float("nan"), names.index)
    for annotator, current in _current_behaviours(study, judges).items():
        own = names.index[names == annotator]
        ranks[own] = models.loc[own, "behaviour"].isin(current) * len(current)
    return ratings.assign(judge=names.map(judges), prompt_rank=ranks)


def one_vote_a_judge(ratings: pd.DataFrame) -> pd.DataFrame:
    """Keep one verdict for each judge, chain and behaviour. Takes the result of `with_judges`.

    An earlier prompt's verdicts on a behaviour count only until the current prompt has some.
    """
    if ratings["judge"].isna().all():
        return ratings
    judged = _ranked(ratings.dropna(subset="judge"))
    question = ["judge", "behaviour", "version"]
    is_current = judged["prompt_rank"] > 0
    has_current = is_current.groupby([judged[name] for name in question]).transform("any")
    kept = judged[is_current | ~has_current].drop_duplicates([*question, "chain_id"], keep="last")
    ratings = ratings.drop(judged.index.difference(kept.index))
    ratings.loc[kept.index, "annotator"] = kept.groupby("judge")["annotator"].transform("last")
    return ratings


def current_version(ratings: pd.DataFrame, model: str) -> str | None:
    """The judge's name under the current codebook. Takes the result of `with_judges`."""
    own = _ranked(ratings[ratings["judge"] == model])
    if own.empty:
        return None
    is_current = (own["prompt_rank"] > 0).groupby(own["annotator"]).transform("all")
    if is_current.any():
        return own.loc[is_current, "annotator"].iloc[-1]
    versions = own["annotator"].unique()
    if len(versions) == 1 and own["prompt_rank"].isna().all():
        return versions[0]
    raise WorkbenchError(
        f"{model} has not judged with codebook.toml as it is now. Run `workbench judge` again, "
        f"which asks only for what has changed, or name an earlier version: {listing(versions)}."
    )


def _ranked(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings.sort_values(["prompt_rank", "rated_at"], kind="stable", na_position="first")


def _current_behaviours(study: StudyFolder, judges: Mapping[str, str]) -> dict[str, list[str]]:
    """For each name whose prompts are known, the behaviours whose prompt is still current."""
    if not judges:
        return {}
    today = prompt_hashes(study.codebook)
    noted = study.provenance.rows(kind=_KIND)
    prompts = {row["name"]: json.loads(row["details"]) for row in noted}
    for annotator, model in judges.items():
        if annotator == judge_name(model, model, study.codebook):
            prompts[annotator] = today
    return {
        annotator: [name for name in today if own.get(name) == today[name]]
        for annotator, own in prompts.items()
    }
