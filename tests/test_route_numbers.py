"""Tours and routes keep their optimum however their numbers are written. Enumeration finds it."""

import dataclasses
import itertools

import jax
import numpy as np
import pytest
from helpers import runtime_steps

import jaxseq
from jaxseq import InputError
from jaxseq.files import Cities
from jaxseq.solver import improvement
from jaxseq.tasks.routes import Customers, read_cvrplib

N = 7
ORDERS = [[0, *order] for order in itertools.permutations(range(1, N))]
HUGE = [np.inf, 99_999, 123_456.7, 1e9, 2**31 - 1, 2**63, 1e300]


def solved(instance, **options):
    """By one model and with one set of limits, so that few programs are compiled."""
    return jaxseq.solve(instance, **{"model": "routing_rule", "samples": 1500} | options)


def of(matrix):
    return Cities("made", "EXPLICIT", None, np.asarray(matrix, float))


def tenths(seed):
    return np.random.default_rng(seed).integers(10, 400, (N, N)) * (1 - np.eye(N))


def total(matrix, routes):
    return sum(matrix[a, b] for route in routes for a, b in itertools.pairwise([0, *route, 0]))


def best_tour(matrix):
    return matrix[ORDERS, np.roll(ORDERS, -1, axis=1)].sum(axis=1).min()


def best_routes(cost_of):
    """The least sum of `cost_of(route)` over any routes that serve each customer once."""
    best = {frozenset(): 0}
    for count in range(1, N):
        for served in map(frozenset, itertools.combinations(range(1, N), count)):
            routes = (x for k in range(count) for x in itertools.permutations(served, k + 1))
            best[served] = min(cost_of(route) + best[served - set(route)] for route in routes)
    return best[served]


@pytest.mark.parametrize("seed", range(8))
def test_a_tour_does_not_depend_on_how_roads_are_forbidden(seed):
    rng, matrix = np.random.default_rng(seed), tenths(seed) / 10
    forbidden = rng.random((N, N)) < 0.3 + 0.05 * seed
    optimum = best_tour(np.where(forbidden, np.inf, matrix))
    tours = []
    for huge in [*HUGE, rng.choice(HUGE, (N, N)), 10 ** rng.uniform(5, 20, (N, N))]:
        found = solved(of(np.where(forbidden, huge, matrix)))
        tours.append(found.solution)
        assert found.objective == (pytest.approx(optimum) if optimum < np.inf else None)
        assert optimum < np.inf or "forbidden road from city" in found.fault
    assert all(tour == tours[0] for tour in tours)


@pytest.mark.parametrize("huge", [np.inf, 9999, 999_999, 1e6, 2**31 - 1])
def test_a_place_with_only_forbidden_roads_is_infeasible(huge):
    matrix = tenths(0)
    matrix[3] = matrix[:, 3] = huge
    assert solved(of(matrix)).objective is None
    routes = solved(Customers(of(matrix), np.ones(N, int), 3))
    assert (routes.objective, routes.arrivals) == (None, None)
    assert "takes the forbidden road" in routes.fault


@pytest.mark.parametrize("far", [1e4, 1e6, 1e9, 1e12])
def test_true_distances_to_remote_places_are_costs_and_leave_the_others_their_say(far):
    for seed in range(3):
        remote = np.arange(N) < 1 + seed
        matrix = tenths(seed) + far * (remote[:, None] != remote)
        assert solved(of(matrix)).objective == best_tour(matrix)


@pytest.mark.parametrize("constant", [-1e6, 30, 1e4, 1e9, 1e12])
def test_a_constant_in_every_cost_changes_no_tour(constant):
    matrix = np.random.default_rng(0).integers(10, 999, (40, 40)) / 10
    matrix[np.random.default_rng(1).random((40, 40)) < 0.1] = np.inf
    assert solved(of(matrix + constant)).solution == solved(of(matrix)).solution


@pytest.mark.parametrize("constant", [0, 100, 1e4, 1e9])
def test_a_constant_in_every_cost_is_paid_for_each_route(constant):
    for seed in range(4):
        matrix, demands = tenths(seed), np.random.default_rng(seed).integers(1, 6, N)
        matrix[0] //= 8  # Without the constant, more routes are better.
        matrix[:, 0] //= 8
        matrix += constant

        def cost_of(route, matrix=matrix, demands=demands):
            return total(matrix, [route]) if demands[list(route)].sum() <= 9 else np.inf

        assert solved(Customers(of(matrix), demands, 9)).objective == best_routes(cost_of)


def appointments(seed):
    """Whole times. Two planted routes keep to the windows, most of which have no slack."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(500_000, 3_000_000, (N, N)) * (1 - np.eye(N, dtype=int))
    service, windows = rng.integers(0, 99_999, N) * (np.arange(N) > 0), np.zeros((N, 2), int)
    for route in np.split(1 + rng.permutation(N - 1), 2):
        time = 0
        for a, b in itertools.pairwise([0, *route]):
            time += service[a] + matrix[a, b] + rng.choice([0, 0, 0, 5 * 10**8])
            windows[b] = time, time + rng.choice([0, 0, 5_000_000])
    windows[0, 1] = windows.max() + 10**7

    def cost_of(route):
        time = 0
        for a, b in itertools.pairwise([0, *route, 0]):
            time = max(time + service[a] + matrix[a, b], windows[b, 0])
            if time > windows[b, 1]:
                return np.inf
        return total(matrix, [route])

    return matrix, service, windows, best_routes(cost_of)


@pytest.mark.parametrize("seed", range(6))
def test_routes_do_not_depend_on_the_origin_or_the_unit_of_time(seed):
    matrix, service, windows, optimum = appointments(seed)
    for unit, origin in [(1, 0), (1000, 0), (1000, 1.7e9), (1000, -5e5), (60_000, 0), (7e12, 0)]:
        times = {"windows": windows / unit + origin, "service": service / unit}
        found = solved(Customers(of(matrix / unit), np.zeros(N, int), 1, **times))
        assert (found.fault, total(matrix, found.solution)) == (None, optimum), (unit, origin)
        in_km = Customers(of(matrix / 1000), np.zeros(N, int), 1, **times, pace=1000 / unit)
        assert solved(in_km).objective == pytest.approx(optimum / 1000, rel=1e-12)


def test_a_route_that_is_late_by_less_than_the_search_can_tell_is_not_the_answer():
    matrix = np.pi * np.array([[0, 1, 1.5], [1, 0, 1], [1.5, 1, 0]])
    windows = np.array([[0, 99], [0, 4], [0, 2 * np.pi]])
    customers = Customers(of(matrix), np.zeros(3, int), 1, windows=windows)
    assert solved(customers).solution == [[1, 2]]
    sooner = dataclasses.replace(customers, windows=windows - [0, 1e-9])
    assert (sorted((found := solved(sooner)).solution), found.fault) == ([[1], [2]], None)


def test_windows_in_unix_time_need_no_hours_for_the_depot():
    xy = np.array([[0, 0], [15, 0], [11, 2], [11, 1], [13, 2], [15, 0], [16, 1]], float)
    windows = np.array([[0, np.inf], *[[1.7e9, 1.7e9 + 25]] * 6])
    found = solved(Customers(Cities("", "EUCLIDEAN", xy), np.ones(N, int), 10, windows=windows))
    assert found.objective == pytest.approx(best_tour(np.linalg.norm(xy[:, None] - xy, axis=2)))
    assert found.arrivals[0][0] == 1.7e9


def test_a_customer_is_refused_only_if_no_way_through_others_is_quicker():
    matrix = np.array([[0, 5, 100], [5, 0, 5], [5, 5, 0]])
    windows = np.array([[0, 200], [0, 50], [0, 50]])
    assert solved(Customers(of(matrix), np.ones(3, int), 9, windows=windows)).objective == 15
    matrix[1, 2] = 95
    with pytest.raises(InputError, match=r"no vehicle can serve customer 3, .* at 100"):
        Customers(of(matrix), np.ones(3, int), 9, windows=windows)


def test_times_of_day_are_told_as_such():
    windows, service = np.array([[480, 1020], [510, 540], [0, 600]]), np.array([0, 10, 10])
    limits = {"windows": windows, "service": service, "pace": 2, "times_of_day": True}
    customers = Customers(of([[0, 21, 30], [21, 0, 6], [30, 6, 0]]), np.ones(3, int), 9, **limits)
    assert customers.schedule([1, 2]) == ["08:42", "09:04"]
    assert customers.fault([[2, 1]]).endswith("at 09:22, after its time window ends at 09:00")


@pytest.mark.slow
def test_reconstruction_and_polish_avoid_forbidden_roads_too():
    xy = np.random.default_rng(0).random((N, 2))
    matrix = np.linalg.norm(xy[:, None] - xy, axis=2)
    a, b = solved(of(matrix)).solution[:2]
    matrix[a, b] = matrix[b, a] = np.inf
    for constant in (0, 1e6):
        found = solved(of(matrix + constant), model="tsp", samples=64, polish=True)
        assert found.objective - N * constant == pytest.approx(best_tour(matrix), abs=1e-6)


@pytest.mark.slow
def test_the_fleet_of_a_best_known_solution_is_enough(data):
    customers = dataclasses.replace(read_cvrplib(data / "cvrplib/X/X-n125-k30.vrp"), vehicles=30)
    found = solved(customers, samples=10_000)
    assert (found.fault, len(found.solution)) == (None, 30)


def test_the_search_stays_on_the_host_beside_an_accelerator(monkeypatch):
    seen = []

    def spy(program, params, instance, lanes, *numbers):
        arguments = program, params, instance, lanes, *numbers
        # Loops over the lanes lie outside the kernel. Each loop of a round would be one more.
        one_kernel = seen or runtime_steps(search.lower(*arguments)).count("while") <= 2
        seen.append((bool(one_kernel), len(lanes.score), frozenset(lanes.score.devices())))
        return search(*arguments)

    search = improvement.improve_lanes
    monkeypatch.setattr(improvement, "improve_lanes", spy)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert solved(of(tenths(0))).objective == best_tour(tenths(0))
    assert set(seen) == {(True, 2, frozenset(jax.devices("cpu")))}
