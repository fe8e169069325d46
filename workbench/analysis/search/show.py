"""One chain, with all that is known of it."""

import pyarrow.compute as pc

from workbench.analysis.search.details import COLUMNS, Details, rows_about
from workbench.errors import WorkbenchError, brief, listing
from workbench.results.search import ShownChain, Vote
from workbench.rows import Chain
from workbench.study.chains.answers import own_cells
from workbench.study.classifiers.cards import current_card
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.tasks import TASK_COLUMNS
from workbench.tasks.open_answer import STORED_CELLS

_SHORTEST_OPENING = 6


def find_chain(study: StudyFolder, name: str) -> Chain:
    """By our id, by the source's, or by the opening of ours."""
    study.require_chains()
    whole = []
    opened = []
    for batch in study.chains.batches(["chain_id", "source_id"]):
        ids = batch["chain_id"]
        whole += ids.filter(
            pc.or_kleene(pc.equal(ids, name), pc.equal(batch["source_id"], name))
        ).to_pylist()
        if len(name) >= _SHORTEST_OPENING:
            opened += ids.filter(pc.starts_with(ids, name)).to_pylist()
    found = [name] if name in whole else whole or opened
    if len(found) != 1:
        raise WorkbenchError(
            f"{brief(name)} names {len(found)} chains ({listing(found, 5)}). Use one of those ids."
            if found
            else f"No chain has the id {brief(name)}. `workbench search WORDS` finds ids."
        )
    return next(rows_about(study.chains, found, [*COLUMNS, "stop_reason", *TASK_COLUMNS]))


def show(study: StudyFolder, name: str) -> ShownChain:
    from workbench.study.ratings.current import current_ratings
    from workbench.study.results.interventions import answer_curves

    chain = find_chain(study, name)
    found = Details(study, [chain["chain_id"]]).beside(chain)
    ratings, warnings = current_ratings(study)
    own = ratings[ratings["chain_id"] == chain["chain_id"]]
    votes: list[Vote] = [
        {
            "annotator": annotator,
            "kind": kind,
            "role": role,
            "answers": dict(zip(given["behaviour"], given["value"].tolist(), strict=True)),
            "note": next(iter(given["note"].dropna()), None),
        }
        for (annotator, kind, role), given in own.groupby(["annotator", "kind", "role"])
    ]
    votes += [
        {
            "annotator": skip["annotator"],
            "kind": "",
            "role": "skip",
            "answers": {},
            "note": skip["note"],
        }
        for skip in study.skips.rows(chain_id=chain["chain_id"])
    ]
    card = current_card(study)
    labels = (
        rows_about(
            study.labels,
            [chain["chain_id"]],
            ["behaviour", "probability"],
            classifier=card["version"],
        )
        if card
        else ()
    )
    return {
        **found,
        "stop_reason": chain["stop_reason"],
        "columns": {
            name: cell
            for name, cell in own_cells(chain).items()
            if name not in STORED_CELLS or chain["options"]
        },
        "probabilities": {label["behaviour"]: label["probability"] for label in labels},
        "votes": votes,
        "answer_curves": answer_curves(study, [chain["chain_id"]]).get(chain["chain_id"], []),
        "warnings": warnings + (outdated_warnings(study, card) if card else []),
    }
