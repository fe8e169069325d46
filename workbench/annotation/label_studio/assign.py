"""Shares a round's chains among its annotators."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations

from workbench.hashing import derive_seed


def share_out(
    chains: Sequence[str],
    raters: int | None,
    active: Sequence[str],
    assigned: Mapping[str, Sequence[str]],
    fixed: Mapping[str, Collection[str]],
    seed: int,
    skipped: Mapping[str, Collection[str]] | None = None,
) -> dict[str, list[str]]:
    """Each annotator's chains in the order given, changing `assigned` as little as will do.

    Every chain gets `raters` annotators, or all who are `active` if that is None, and loads
    are as even as the chains that are `fixed` to someone allow. Whoever is no longer active
    keeps those alone. A chain that someone has `skipped` stays in their list, but takes another
    rater in their place.
    """
    in_round = set(chains)
    held = {who: set(fixed.get(who, ())) & in_round for who in [*assigned, *active]}
    pinned = {who: set(own) for who, own in held.items()}
    for who in active:
        held[who] |= in_round if raters is None else set(assigned.get(who, ())) & in_round

    barred = {who: set((skipped or {}).get(who, ())) & in_round for who in held}
    for who in held:
        held[who] -= barred[who]

    def queue(who: str) -> list[str]:
        return [chain for chain in chains if chain in held[who]]

    if raters is not None:
        _staff(
            sorted(chains, key=lambda chain: derive_seed(seed, chain)),
            raters,
            active,
            held,
            pinned,
            barred,
        )
        _even_out(
            {who: [c for c in queue(who) if c not in pinned[who]] for who in active}, held, barred
        )
    for who in active:
        held[who] |= barred[who]
    return {who: queue(who) for who in held}


def _staff(
    chains: list[str],
    raters: int,
    active: Sequence[str],
    held: dict[str, set[str]],
    pinned: dict[str, set[str]],
    barred: dict[str, set[str]],
) -> None:
    together: Counter[tuple[str, str]] = Counter()
    for chain in chains:
        holders = [who for who in held if chain in held[who]]
        spare = sorted(
            (who for who in holders if chain not in pinned[who]), key=lambda w: len(held[w])
        )
        while len(holders) > raters and spare:
            holders.remove(who := spare.pop())
            held[who].remove(chain)
        willing = [who for who in active if chain not in barred[who]]
        while len(holders) < raters and (free := [who for who in willing if who not in holders]):
            # Spread the pairs too, so that every two people share chains and have a κ.
            _, _, _, who = min(
                (
                    len(held[w]),
                    sum(together[w, other] for other in holders),
                    derive_seed(chain, w),
                    w,
                )
                for w in free
            )
            holders.append(who)
            held[who].add(chain)
        together.update(permutations(holders, 2))


def _even_out(
    movable: dict[str, list[str]], held: dict[str, set[str]], barred: dict[str, set[str]]
) -> None:
    """Move chains from the far end of the longer queues to the shorter."""
    while True:
        by_load = sorted(movable, key=lambda who: len(held[who]))
        moves = (
            (giver, taker, chain)
            for giver in reversed(by_load)
            for taker in by_load
            if len(held[giver]) - len(held[taker]) > 1
            for chain in reversed(movable[giver])
            if chain not in held[taker] and chain not in barred[taker]
        )
        if (move := next(moves, None)) is None:
            return
        giver, taker, chain = move
        movable[giver].remove(chain)
        held[giver].remove(chain)
        movable[taker].append(chain)
        held[taker].add(chain)
