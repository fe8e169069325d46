"""What is stale in an export, or left out of it."""

from workbench.errors import Notice, listing
from workbench.study.classifiers.cards import all_cards, current_card
from workbench.study.classifiers.labels import labelled_count
from workbench.study.corpus.stale import stale_result_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings, latest_ratings
from workbench.study.results.saved import CONTRASTS


def export_warnings(study: StudyFolder, table: str) -> list[Notice]:
    card = current_card(study)
    warnings = []
    if table in ("consensus", "sample", "contradicted"):
        warnings += current_ratings(study)[1]
    if table == "ratings":
        ratings = latest_ratings(study)
        if len(old := ratings[~ratings["current"]]):
            text = (
                "{count:,} [rating|ratings] of {names} [answers|answer] a definition that "
                "codebook.toml no longer holds. NAME_version tells the definitions apart."
            )
            warnings.append(
                Notice(
                    "outdated_ratings",
                    text,
                    count=len(old),
                    names=listing(old["behaviour"].unique()),
                )
            )
    if table == "evidence":
        spans = study.evidence.frame(["behaviour", "version"])
        if len(
            old := spans[spans["version"] != spans["behaviour"].map(study.codebook.versions.get)]
        ):
            text = (
                "{count:,} [span|spans] of {names} [was|were] marked for a definition that "
                "codebook.toml no longer holds, and [is|are] left out."
            )
            warnings.append(
                Notice(
                    "outdated_spans", text, count=len(old), names=listing(old["behaviour"].unique())
                )
            )
    if card and table in ("labels", "occurrences", "contradicted"):
        warnings += outdated_warnings(study, card)
    if card and table in ("labels", "occurrences"):
        if lacking := study.chains.count() - labelled_count(study.labels, card):
            text = (
                "{count:,} [chain has|chains have] no labels yet, and [is|are] left out. Run "
                "`workbench label`."
            )
            warnings.append(Notice("not_labelled", text, count=lacking))
        if unlearnt := [name for name in study.codebook.names if name not in card["behaviours"]]:
            text = "Classifier {version} has not learnt {names}, which has no column."
            warnings.append(
                Notice("not_trained", text, version=card["version"], names=listing(unlearnt))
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
