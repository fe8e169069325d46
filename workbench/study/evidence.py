"""The spans that raters marked as showing a behaviour."""

from collections.abc import Mapping

import pandas as pd

from workbench.study.folder import StudyFolder

EVIDENCE_KEY = ["chain_id", "annotator", "behaviour"]


def evidence_in_force(
    study: StudyFolder, versions: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Each annotator's latest set of spans for a chain, to `versions` or today's definitions."""
    spans = study.evidence.frame()
    spans = spans[
        spans["version"] == spans["behaviour"].map((versions or study.codebook.versions).get)
    ]
    latest = spans.groupby(EVIDENCE_KEY)["marked_at"].transform("max")
    return spans[(spans["marked_at"] == latest) & (spans["end"] > spans["start"])]
