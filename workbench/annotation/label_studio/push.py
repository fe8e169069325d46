"""Sends the drawn chains to Label Studio: one project for each annotator and round."""

from collections import defaultdict
from operator import methodcaller

from workbench.annotation.label_studio.assign import share_out
from workbench.annotation.label_studio.mirror import Mirror, has_work
from workbench.annotation.label_studio.own_server.private import write_login
from workbench.annotation.label_studio.pull import store_answers
from workbench.annotation.label_studio.tasks import chain_of, tasks_for
from workbench.annotation.workload import Done, chains_done
from workbench.errors import Notice
from workbench.hashing import derive_seed
from workbench.results.annotation import Login, ProjectSent, Pushed
from workbench.study.ratings.draws import in_sheet_order
from workbench.study.ratings.team import Plan

# The next tasks in a queue may be on someone's screen, so they are never moved.
_ON_SCREEN = 2


def send_rounds(mirror: Mirror, raters: int | None) -> Pushed:
    """Store what has been answered, share out what has not, and bring each project into line."""
    study = mirror.study
    team = mirror.team
    pulled = store_answers(mirror)
    sample = in_sheet_order(study)
    done = chains_done(study)
    rounds = {int(n): list(chains) for n, chains in sample.groupby("round")["chain_id"]}
    _open_rounds(mirror, list(rounds), raters)
    plans = [plan for plan in team.plans if plan.round in rounds]
    for plan in plans:
        _share(mirror, plan, rounds[plan.round], done)
    mirror.save()  # The whole plan first, so that a rerun finishes it.

    tasks = tasks_for(study, set(sample["chain_id"]))
    last_round = sample.groupby("chain_id")["round"].max().to_dict()
    projects: list[ProjectSent] = []
    warnings = pulled["warnings"]
    identify = methodcaller("get", "chain_id")
    for undone in mirror.live():
        if undone.round and undone.round not in rounds:
            mirror.reconcile(undone, [], identify)
    for plan in plans:
        people = [who for who in team.active if who in plan.chains]
        if plan.raters and plan.raters > len(people):
            text = (
                "Round {round} asks for {raters} raters a chain, but has {count} "
                "[annotator|annotators]. Add more with `workbench annotators add`."
            )
            warnings.append(
                Notice(
                    "too_few_raters", text, round=plan.round, raters=plan.raters, count=len(people)
                )
            )
        for who in people:
            rated = done.get((plan.round, who), {})
            remaining = [
                c for c in plan.chains[who] if c not in rated and last_round[c] == plan.round
            ]
            project = mirror.find(who, plan.round)
            if project is None and not remaining:
                continue
            project = project or mirror.create(who, team.annotators[who].kind, plan.round)
            if remaining and project.versions != study.codebook.versions:
                text = (
                    "{annotator} is rating round {round} by definitions that have since changed. "
                    "To use the new ones: `workbench sample --repeat {round}`."
                )
                warnings.append(Notice("earlier_definition", text, annotator=who, round=plan.round))
            mirror.renew_form(project)
            wanted = [tasks[c] for c in remaining]
            counts = mirror.reconcile(project, wanted, identify, also_keep=plan.chains[who])
            projects.append({"round": plan.round, **counts})
    return {
        "url": mirror.server.public_url,
        "pulled": pulled["added"],
        "projects": projects,
        "annotators": [_login(mirror, who, projects) for who in team.active],
        "warnings": warnings,
    }


def _open_rounds(mirror: Mirror, rounds: list[int], raters: int | None) -> None:
    """The whole team gets the rounds that nobody has yet, or else the latest."""
    team = mirror.team
    planned = {plan.round for plan in team.plans}
    if raters is not None:
        team.raters = raters or None
    new = [Plan(number, None) for number in rounds if number not in planned]
    team.plans += new
    for plan in new or [plan for plan in team.plans if plan.round in rounds][-1:]:
        plan.raters = team.raters
        plan.chains = {who: [] for who in team.active} | plan.chains


def _share(mirror: Mirror, plan: Plan, chains: list[str], done: Done) -> None:
    active = [who for who in mirror.team.active if who in plan.chains]
    fixed = {who: set(done.get((plan.round, who), ())) for who in plan.chains}
    for who in active:
        if project := mirror.find(who, plan.round):
            tasks = mirror.tasks[project.key]
            untouched = [task for task in tasks if not has_work(task)]
            held = [*filter(has_work, tasks), *untouched[:_ON_SCREEN]]
            fixed[who] |= set(map(chain_of, held)) & set(plan.chains[who])
    skipped = defaultdict(set)
    for skip in mirror.study.skips.rows():
        who = skip["annotator"]
        is_own = (who, skip["round"]) == (skip["queue"], plan.round)
        if is_own and skip["chain_id"] not in done.get((plan.round, who), ()):
            skipped[who].add(skip["chain_id"])
    seed = derive_seed(mirror.study.settings.seed, "assign", plan.round)
    plan.chains = share_out(chains, plan.raters, active, plan.chains, fixed, seed, skipped)


def _login(mirror: Mirror, who: str, projects: list[ProjectSent]) -> Login:
    links = [f"Round {p['round']}: {p['link']}" for p in projects if p["annotator"] == who]
    path = write_login(mirror.study, who, mirror.server.public_url, links)
    return {"annotator": who, "login_file": str(path) if path else None}
