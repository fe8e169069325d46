"""What judges have replied, and the order in which they take chains at random."""

from collections.abc import Iterable

import pandas as pd

from workbench.hashing import derive_seed
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings

GIVEN = "given"
REFUSED = "refused"
UNREADABLE = "unreadable"
REQUESTED = "requested"
"""The request was written to a batch file, and is pending."""
RETURNED = "returned"
"""Its batch came back without a reply to it, so it is no longer pending."""
REPLIED = (GIVEN, REFUSED, UNREADABLE)
_KEY = ["chain_id", "annotator", "behaviour"]


def replies(study: StudyFolder) -> pd.DataFrame:
    """Each judge's last reply on each chain and behaviour."""
    verdicts = study.verdicts.frame()
    return verdicts[verdicts["status"].isin(REPLIED)].drop_duplicates(_KEY, keep="last")


def quoted_by_judges(study: StudyFolder) -> pd.DataFrame:
    """The quotations behind current positive verdicts, as rows of the evidence table."""
    found = replies(study).dropna(subset="start").astype({"start": int, "end": int})
    ratings = current_ratings(study)[0]
    positives = ratings.loc[ratings["value"], [*_KEY, "rated_at"]].rename(
        columns={"rated_at": "marked_at"}
    )
    return found.merge(positives, on=_KEY)[study.evidence.schema.names]


def in_judging_order(chain_ids: Iterable[str], seed: int) -> list[str]:
    """A seeded shuffle, so that any first N are a random sample and a larger N extends it."""
    return sorted(chain_ids, key=lambda chain_id: derive_seed(seed, "judge", chain_id))
