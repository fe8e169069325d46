"""What is stale in an export, or left out of it."""

from workbench.errors import listing
from workbench.study.classifiers.cards import all_cards, current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.corpus.stale import stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings, latest_ratings
from workbench.study.results.saved import CONTRASTS


def export_warnings(study: StudyFolder, table: str) -> list[str]:
    card = current_card(study)
    warnings = []
    if table in ("consensus", "sample", "contradicted"):
        warnings += current_ratings(study)[1]
    if table == "ratings":
        ratings = latest_ratings(study)
        if len(old := ratings[~ratings["current"]]):
            warnings.append(
                f"{len(old):,} ratings of {listing(old['behaviour'].unique())} answer a definition "
                "that codebook.toml no longer holds. Their NAME_version tells them apart."
            )
    if table == "evidence":
        spans = study.evidence.frame(["behaviour", "version"])
        if len(
            old := spans[spans["version"] != spans["behaviour"].map(study.codebook.versions.get)]
        ):
            warnings.append(
                f"{len(old):,} spans of {listing(old['behaviour'].unique())} were marked for a "
                "definition that codebook.toml no longer holds, and are left out."
            )
    if card and table in ("labels", "occurrences", "contradicted"):
        warnings += outdated_warnings(study, card)
    if card and table in ("labels", "occurrences"):
        if lacking := study.chains.count() - labelled_count(study.labels, card):
            warnings.append(
                f"{lacking:,} chains have no labels yet, and are left out. Run `workbench label`."
            )
        if unlearnt := [name for name in study.codebook.names if name not in card["behaviours"]]:
            warnings.append(
                f"Classifier {card['version']} has not learnt {listing(unlearnt)}, which has no "
                "column."
            )
    if table in ("contrasts", "steered-shares"):
        used = {each["classifier"] for each in CONTRASTS.load(study)}
        warnings += [
            w
            for each in all_cards(study)
            if each["version"] in used
            for w in outdated_warnings(study, each)
        ]
    if table in ("probes", "steering", "contrasts", "steered-shares"):
        warnings += stale_result_warnings(study)
    return warnings
