"""Lists the ratings that the out-of-fold predictions contradict."""

from workbench.results.classifiers import Contradicted
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.examples import contradicted
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder

_EXCERPT_CHARACTERS = 200


def list_contradicted(study: StudyFolder) -> Contradicted:
    card = require_card(study)
    disputed = contradicted(study, card)
    wanted = set(disputed["chain_id"])
    chains = study.chains.by_chain(wanted, ["source_id", "chain"])
    return {
        "classifier": card["version"],
        "chains": len(wanted),
        "rows": [
            {
                "chain_id": row.chain_id,
                "source_id": chains[row.chain_id]["source_id"],
                "behaviour": row.behaviour,
                "label": int(row.label),
                "basis": row.basis,
                "kind": row.kind,
                "probability": row.probability,
                "ending": " ".join(chains[row.chain_id]["chain"].split())[-_EXCERPT_CHARACTERS:],
            }
            for row in disputed.itertuples()
        ],
        "warnings": outdated_warnings(study, card),
    }
