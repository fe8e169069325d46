"""How far each annotator has got, as of the last pull."""

from collections.abc import Collection
from statistics import median

from workbench.results.annotation import Workload
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import votes_by_round
from workbench.study.ratings.team import Team

Done = dict[tuple[int, str], dict[str, float | None]]


def chains_done(study: StudyFolder) -> Done:
    """By round and annotator, the chains rated and the seconds that each took."""
    done: Done = {}
    columns = ["round", "annotator", "chain_id"]
    votes = votes_by_round(study).drop_duplicates(columns, keep="last")
    for number, annotator, chain_id, seconds in votes[[*columns, "seconds"]].to_numpy():
        done.setdefault((number, annotator), {})[chain_id] = seconds if seconds > 0 else None
    return done


def workloads(team: Team, done: Done, rounds: Collection[int]) -> list[Workload]:
    """One row for each annotator in each of `rounds`, which leaves out undone draws."""
    rows: list[Workload] = []
    skipped = {(each.round, each.annotator): each.skipped for each in team.projects}
    for plan in (each for each in team.plans if each.round in rounds):
        for annotator, chains in plan.chains.items():
            rated = done.get((plan.round, annotator), {})
            times = [seconds for seconds in rated.values() if seconds]
            rows.append(
                {
                    "round": plan.round,
                    "annotator": annotator,
                    "active": team.annotators[annotator].active,
                    "assigned": len(rated.keys() | chains),
                    "rated": len(rated),
                    "skipped": skipped.get((plan.round, annotator), 0),
                    "median_seconds": median(times) if times else None,
                }
            )
    return rows
