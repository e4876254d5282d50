import csv
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxseq import reference
from jaxseq.tasks.knapsack import read_knapsacks

SLOW = ("c_100000000_", "c_10000000000_")


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=8),
    st.integers(0, 40),
    st.sampled_from([0, 10**10, 10**17, 10**25]),
)
def test_the_exact_solver_equals_brute_force_and_the_others_fill_the_knapsack(items, room, huge):
    # With huge numbers, the ratios differ by less than a float can tell.
    weights, values = ([x + huge * (x % 4) for x in column] for column in zip(*items, strict=True))
    room += huge * (room % 8)

    def total(numbers, chosen):
        return sum(numbers[item] for item in chosen)

    subsets = (
        c for k in range(len(items) + 1) for c in itertools.combinations(range(len(items)), k)
    )
    most = max(total(values, chosen) for chosen in subsets if total(weights, chosen) <= room)
    best = reference.optimal_packing(weights, values, room)
    assert (total(values, best), total(weights, best) <= room) == (most, True)
    for chosen in (
        reference.greedy_packing(weights, values, room),
        reference.random_packing(weights, values, room, samples=3),
    ):
        left = [weight for item, weight in enumerate(weights) if item not in chosen]
        assert 0 <= room - total(weights, chosen) < min(left, default=np.inf)


def test_greedy_skips_what_does_not_fit_and_random_search_keeps_its_best():
    instance = [0.5, 0.6, 0.1, 0.4], [5, 5.9, 0.1, 3], 1
    assert reference.greedy_packing(*instance).tolist() == [0, 2, 3]
    assert reference.random_packing(*instance, samples=200).tolist() == [1, 3]


def test_the_exact_solver_keeps_to_its_time_and_refuses_negative_numbers():
    with pytest.raises(TimeoutError):
        reference.optimal_packing([2, 2, 3], [2, 2, 4], 4, seconds=-1)
    with pytest.raises(ValueError, match="negative"):
        reference.optimal_packing([-1], [1], 1)


@pytest.mark.slow
def test_the_exact_solver_finds_the_published_optima(data):
    rows = list(csv.DictReader((data / "knapsack" / "optima.csv").read_text().splitlines()))
    assert len(rows) == 448
    for file, group in itertools.groupby(rows, lambda row: row["file"]):
        for found, row in zip(read_knapsacks(data / "knapsack" / file), group, strict=True):
            assert (found.size, found.stated_capacity) == (int(row["items"]), int(row["capacity"]))
            if not any(part in file for part in SLOW):
                best = reference.optimal_packing(found.weights, found.values, found.capacity)
                assert found.packed_value(best) == float(row["optimum"]), file
