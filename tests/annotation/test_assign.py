from collections import Counter
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from workbench.annotation.label_studio.assign import share_out

teams = st.integers(2, 6).flatmap(
    lambda size: st.tuples(st.just(list("abcdef"[:size])), st.integers(1, size))
)


def coverage(shares):
    return Counter(chain for own in shares.values() for chain in own)


def spread(shares):
    return max(map(len, shares.values())) - min(map(len, shares.values()))


@given(st.integers(1, 40), teams, st.integers(0, 99))
def test_every_chain_gets_k_raters_evenly_as_people_come_and_go(size, team, seed):
    chains, (people, k) = [f"c{n}" for n in range(size)], team
    first = share_out(chains, k, people, {}, {}, seed)
    assert coverage(first) == dict.fromkeys(chains, k) and spread(first) <= 1
    assert share_out(chains, k, people, first, {}, seed) == first

    done = {who: own[: len(own) // 3] for who, own in first.items()}
    joined = share_out(chains, k, [*people, "z"], first, done, seed)
    untouched = {chain for who in people for chain in first[who] if chain not in done[who]}
    assert coverage(joined) == coverage(first)
    assert spread(joined) <= 1 or set(joined["z"]) == untouched
    assert all(set(done[who]) <= set(joined[who]) <= set(first[who]) for who in people)

    left = share_out(chains, k, [*people[1:], "z"], joined, done, seed)
    assert coverage(left) == coverage(first) and left["a"] == done["a"]


def test_every_pair_shares_chains_and_everyone_keeps_the_order():
    chains = [f"c{n}" for n in range(120)]
    shares = share_out(chains, 2, list("abcd"), {}, {}, 0)
    assert {len(set(x) & set(y)) for x, y in combinations(shares.values(), 2)} <= {19, 20, 21}
    full = share_out(chains, None, list("abc"), {}, {}, 0)
    assert full == dict.fromkeys("abc", chains)
    assert all(own == sorted(own, key=chains.index) for own in shares.values())
    assert coverage(share_out(chains, 1, list("abc"), full, {}, 0)) == dict.fromkeys(chains, 1)
