import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.library.prior import PhotoGroup, PriorSample, estimate_shares, learn_priors

GROUP = PhotoGroup("box", "", False)


def evidence(shares, count, seed=0):
    """True log-likelihoods of a classifier that is wrong about one photo in six."""
    rng = np.random.default_rng(seed)
    needed = np.repeat(np.arange(4), np.round(np.multiply(shares, count)).astype(int))
    return 2 * (2 * np.eye(4)[needed] + rng.standard_normal((len(needed), 4)))


@pytest.mark.parametrize("shares", [(1, 0, 0, 0), (0.75, 0.15, 0, 0.1), (0.05, 0, 0.95, 0)])
def test_the_shares_are_found_where_counting_verdicts_would_miss_them(shares):
    rows = evidence(shares, 3000)
    counted = np.bincount(rows.argmax(axis=1)) / len(rows)
    assert abs(counted - shares).max() > 0.1
    assert estimate_shares(rows) == pytest.approx(shares, abs=0.02)


@given(st.lists(st.tuples(*[st.floats(-1e3, 1e3)] * 4), min_size=1), st.sampled_from([2, 4]))
def test_no_possible_rotation_is_ever_ruled_out(rows, turns):
    shares = estimate_shares(rows, turns)
    assert sum(shares) == pytest.approx(1)
    assert [share > 0 for share in shares] == [True, turns == 4, True, turns == 4]


def test_groups_are_learned_apart_in_any_order_and_small_ones_not_at_all():
    scanner, few = GROUP._replace(camera="Scanner"), GROUP._replace(folder="other")
    parts = {GROUP: ((1, 0, 0, 0), 100), scanner: ((0, 0, 1, 0), 100), few: ((1, 0, 0, 0), 19)}
    samples = [PriorSample(g, tuple(row)) for g, part in parts.items() for row in evidence(*part)]
    priors = learn_priors(samples)
    assert {group: int(np.argmax(p.shares)) for group, p in priors.items()} == {
        GROUP: 0,
        scanner: 2,
    }
    assert learn_priors(reversed(samples)) == priors
