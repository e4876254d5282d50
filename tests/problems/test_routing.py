import itertools

import jax
import numpy as np
import pytest
from helpers import runtime_steps

from jaxseq import InputError
from jaxseq.networks import RuinRule
from jaxseq.problems import Routing, check_problem, routing_instance
from jaxseq.problems.routes.instance import FORBIDDEN
from jaxseq.search import improve

PROBLEM, KEY, SIZE = Routing(), jax.random.key(0), 40


@jax.jit
def annealed(instance, rounds, heat):
    found = improve(RuinRule(), {}, PROBLEM, instance, KEY, rounds, heat=(heat, heat / 30))
    return [
        (x.score, x.feasible, PROBLEM.solution(instance, x.final_state))
        for x in (found, found.current)
    ]


def routes_of(stops):
    stops = np.asarray(stops)[np.asarray(stops) >= 0]
    return [part[1:].tolist() for part in np.split(stops, np.flatnonzero(stops == 0))[1:]]


def cost_of(routes, costs, demands, capacity, vehicles, service, windows, max_length):
    """Infinite if a limit is broken."""
    total = 0
    for route in routes:
        time, length = windows[0, 0], 0
        for a, b in itertools.pairwise([0, *route, 0]):
            time, length = max(time + costs[a, b], windows[b, 0]), length + costs[a, b]
            if time > windows[b, 1]:
                return np.inf
            time += service[b]
        if demands[route].sum() > capacity or length + service[route].sum() > max_length:
            return np.inf
        total += length
    return total if len(routes) <= vehicles else np.inf


def limits(seed, n):
    """One-way costs that are like no map, with every limit. Each customer can be served alone."""
    rng, customer = np.random.default_rng(seed), np.arange(n) > 0
    costs, ready = rng.integers(1, 50, (n, n)), rng.integers(0, 150, n) * customer
    due = np.where(customer, np.maximum(ready, costs[0]) + rng.integers(0, 200, n), 420)
    return {
        "costs": costs,
        "demands": rng.integers(1, 10, n) * customer,
        "capacity": rng.integers(12, 50),
        "vehicles": rng.integers(1, 4) if n < 10 else n,
        "service": rng.integers(0, 10, n) * customer,
        "windows": np.stack([ready, due], axis=1),
        "max_length": rng.integers(110, 250),
    }


def all_solutions(n):
    for order in itertools.permutations(range(1, n)):
        for cuts in itertools.chain(
            *(itertools.combinations(range(1, n - 1), k) for k in range(3))
        ):
            yield [list(order[a:b]) for a, b in itertools.pairwise([0, *cuts, n - 1])]


def test_it_finds_the_optimum_or_says_that_there_is_none():
    optima = []
    for given in (limits(seed, 6) for seed in range(30)):
        optima.append(min(cost_of(routes, **given) for routes in all_solutions(6)))
        (score, feasible, stops), _ = annealed(routing_instance(**given, padded_to=SIZE), 500, 2.0)
        assert (cost_of(routes_of(stops), **given), feasible) == (optima[-1], optima[-1] < np.inf)
        assert not feasible or score == -optima[-1]
    assert 0 < np.isinf(optima).sum() < 20


@pytest.mark.parametrize("heat", [0.01, 1.0, 100.0])
def test_after_any_rounds_kept_and_undone_the_score_is_the_routes_cost(heat):
    for seed in range(5):
        given = limits(seed, SIZE - seed)
        for score, feasible, stops in annealed(
            routing_instance(**given, padded_to=SIZE), 300, heat
        ):
            routes = routes_of(stops)
            assert sorted(itertools.chain(*routes)) == list(range(1, SIZE - seed))
            assert (-score, feasible) == (cost_of(routes, **given), True)


def test_decimals_meet_a_limit_exactly_and_huge_numbers_cost_no_precision():
    costs = np.array([[0, 0.1, 1e15], [1e15, 0, 0.2], [0.3, 1e15, 0]])
    windows = [[0, 0.6], [0, 2e9], [0, 0.3]]
    instance = routing_instance(costs, vehicles=1, windows=windows, max_length=0.6)
    cheap = instance.costs[[0, 1, 2], [1, 2, 0]]
    assert (cheap / cheap[0]).tolist() == [1, 2, 3]
    journeys = instance.durations[[0, 1, 2], [1, 2, 0]]
    assert journeys.sum() == instance.max_length == instance.windows[0, 1]
    assert journeys[:2].sum() == instance.windows[2, 1]
    assert cheap.sum() < instance.costs[0, 2]
    near = routing_instance([[0, 10.4, 9_999_999], [10.2, 0, 1], [1, 1, 0]]).costs
    assert (near[0, 1] / near[1, 0], near[0, 2]) == (104 / 102, FORBIDDEN)
    whole = routing_instance([[0, 7], [9, 0]], windows=[[0, 2**31 - 1], [0, np.inf]])
    assert whole.costs.tolist() == [[0, 7], [9, 0]]


def test_times_that_cannot_be_exact_are_rounded_to_the_safe_side():
    third = routing_instance([[0, 1 / 3], [1 / 3, 0]], max_length=2 / 3 - 1e-12)
    assert third.durations.sum() > third.max_length


def test_fractions_of_a_load_count():
    costs = 1 - np.eye(4)
    instance = routing_instance(costs, [0, 0.9, 0.9, 0.1], 1)
    assert (instance.demands.tolist(), instance.capacity) == ([0, 9, 9, 1], 10)
    fine = routing_instance(costs, [0, 0.5, 0.5 + 1e-13, 0], 1)
    assert fine.demands.sum(dtype=int) > fine.capacity >= fine.demands.max()
    large = routing_instance(costs, [0, 3e9, 3e9, 1e9], 5e9)
    assert large.demands[1:3].sum(dtype=int) > large.capacity > large.demands[2:].sum(dtype=int)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"costs": [[0, np.nan], [1, 0]]}, r"costs\[0, 1\] is not a number"),
        ({"costs": [[0, -np.inf], [1, 0]]}, "minus infinity"),
        ({"demands": [0, np.nan], "capacity": 1}, "demands"),
        ({"demands": [0, -1], "capacity": 1}, "each demand"),
        ({"capacity": np.nan}, "capacity"),
        ({"vehicles": 0}, "vehicles"),
        ({"windows": [[0, 9], [np.nan, 9]]}, "windows"),
        ({"max_length": np.nan}, "max_length"),
        ({"max_length": 9, "service": [0, -1]}, "service"),
    ],
)
def test_what_is_no_number_or_makes_no_sense_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        routing_instance(**{"costs": [[np.nan, 1], [1, 0]]} | changes)


def test_customers_who_cannot_be_served_alone_are_reached_through_others():
    hidden = 0
    for seed in range(30):
        given = limits(seed, 6)
        slow = np.random.default_rng(seed).random((6, 6)) < 0.4
        given["costs"] = np.where(slow, 500, given["costs"])
        optimum = min(cost_of(routes, **given) for routes in all_solutions(6))
        (_, feasible, stops), _ = annealed(routing_instance(**given, padded_to=SIZE), 2000, 2.0)
        assert (cost_of(routes_of(stops), **given), feasible) == (optimum, optimum < np.inf), seed
        hidden += feasible and (slow[0, 1:] | slow[1:, 0]).any()
    assert hidden >= 8


def test_a_fleet_with_no_room_to_spare_is_filled():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        loads = rng.multinomial(100, [0.15, 0.2, 0.25, 0.4], size=9)  # Each row fills a vehicle.
        demands, xy = np.r_[0, loads.ravel()], rng.integers(0, 100, (37, 2))
        costs = np.abs(xy[:, None] - xy).sum(axis=2)
        limits = {"vehicles": 9, "windows": np.tile([0, np.inf], (37, 1)), "max_length": np.inf}
        instance = routing_instance(costs, demands, 101, **limits, padded_to=SIZE)
        (_, feasible, stops), _ = annealed(instance, 5000, 0.5)
        routes = routes_of(stops)
        assert (feasible, len(routes)) == (True, 9)
        assert max(demands[route].sum() for route in routes) <= 101


def test_a_round_is_one_kernel_on_a_cpu_and_lowers_for_accelerators(monkeypatch):
    instance = routing_instance(**limits(0, SIZE))
    search = jax.jit(lambda x: improve(RuinRule(), {}, PROBLEM, x, jax.random.key(0), 9))
    assert set(runtime_steps(search.lower(instance))) == {"kernel"}
    sorting = jax.jit(lambda x, n: jax.lax.fori_loop(0, n, lambda _, x: -x.sort(), x))
    assert "while" in runtime_steps(
        sorting.lower(np.zeros(9), 3)
    )  # A loop that is no kernel shows.
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    lanes = jax.vmap(lambda key: improve(RuinRule(), {}, PROBLEM, instance, key, 9).score)
    lowered = jax.jit(lanes).trace(jax.random.split(KEY)).lower(lowering_platforms=("cuda", "tpu"))
    assert "callback" not in lowered.as_text()
    assert "xla_cpu_small_call" not in lowered.as_text()


@pytest.mark.slow
def test_lanes_find_the_same_under_an_accelerators_vmap_as_one_after_another(monkeypatch):
    instance = routing_instance(np.random.default_rng(0).integers(1, 999, (12, 12)))

    def scores():
        lanes = jax.vmap(
            lambda key: improve(RuinRule(), {}, PROBLEM, instance, key, 3).current.score
        )
        return jax.jit(lanes)(jax.random.split(KEY, 4)).tolist()

    in_turn = scores()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert scores() == in_turn
    assert len(set(in_turn)) > 1


@pytest.mark.slow
def test_generated_instances_pass_the_check():
    assert check_problem(Routing(8)) is None


@pytest.mark.slow
def test_in_64_bit_mode_it_starts_from_routes_whose_first_part_would_not_fit():
    costs = np.full((4, 4), 90)
    costs[[0, 1, 2, 3], [1, 2, 3, 0]] = 10
    instance = routing_instance(costs, max_length=100)
    with jax.enable_x64():
        state = jax.jit(PROBLEM.state_of)(instance, np.arange(4))
        found = jax.jit(lambda x: improve(RuinRule(), {}, PROBLEM, instance, KEY, 20, state=x))(
            state
        )
        assert (found.score, found.feasible) == (-40, True)
