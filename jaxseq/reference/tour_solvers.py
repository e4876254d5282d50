"""Tours from other people's solvers: HiGHS, LKH and OR-Tools.

Each maps cities [batch, n, 2] to tours [batch, n] that start at 0.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import import_extra
from jaxseq.reference.tours import checked_cities, distances, from_zero, held_karp

MAX_EXACT_SIZE = 100
_HELD_KARP_IS_FASTER = 14  # Up to this many cities.
_LONGEST_EDGE = 10**6  # LKH and OR-Tools take whole numbers.


def optimal_tours(cities: ArrayLike) -> np.ndarray:
    """Optimal tours of up to 100 cities: by `held_karp` for few, and else by integer programs."""
    xy = checked_cities(cities)
    if xy.shape[1] > MAX_EXACT_SIZE:
        raise ValueError(f"exact tours take at most {MAX_EXACT_SIZE} cities, not {xy.shape[1]}")
    return held_karp(xy) if xy.shape[1] <= _HELD_KARP_IS_FASTER else _each(_cut_subtours, xy)


def lkh_tours(cities: ArrayLike, runs: int = 3) -> np.ndarray:
    """The best of some runs of Helsgaun's LKH-3. It needs the extra `lkh`."""
    elkai = import_extra("elkai", "lkh", "this solver")

    def solve(distance: np.ndarray) -> list[int]:
        return elkai.DistanceMatrix(_rounded(distance)).solve_tsp(runs=runs)[:-1]

    return _each(solve, checked_cities(cities))


def ortools_tours(cities: ArrayLike) -> np.ndarray:
    """OR-Tools' cheapest-arc path, then its local search to a local minimum. It needs `ortools`."""
    import_extra("ortools", "ortools", "this solver")
    return _each(lambda distance: ortools_tour(_rounded(distance)), checked_cities(cities))


def ortools_tour(distance: list[list[int]], seconds: float | None = None) -> list[int]:
    """One tour by OR-Tools. With `seconds`, guided local search goes on for that long."""
    solver = import_extra("ortools.constraint_solver.pywrapcp", "ortools", "this solver")
    enums = import_extra("ortools.constraint_solver.routing_enums_pb2", "ortools", "this solver")
    nodes = solver.RoutingIndexManager(len(distance), 1, 0)
    routing, settings = solver.RoutingModel(nodes), solver.DefaultRoutingSearchParameters()
    routing.SetArcCostEvaluatorOfAllVehicles(routing.RegisterTransitMatrix(distance))
    settings.first_solution_strategy = enums.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    if seconds:
        settings.local_search_metaheuristic = enums.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        settings.time_limit.FromMilliseconds(round(1000 * seconds))
    found, stops = routing.SolveWithParameters(settings), [routing.Start(0)]
    for _ in distance[1:]:
        stops.append(found.Value(routing.NextVar(stops[-1])))
    return [nodes.IndexToNode(stop) for stop in stops]


def _cut_subtours(distance: np.ndarray) -> list[int]:
    """Gives each city two edges, and forbids the loops that come out until there is only one."""
    from scipy import optimize, sparse

    size = len(distance)
    a, b = np.triu_indices(size, 1)
    cities = np.arange(size)[:, None]
    rules = [optimize.LinearConstraint(sparse.csr_array((a == cities) | (b == cities)), 2, 2)]
    while True:
        found = optimize.milp(
            distance[a, b] * _LONGEST_EDGE,
            integrality=1,
            bounds=(0, 1),
            constraints=rules,
            options={"mip_rel_gap": 0.0, "presolve": False},
        )
        used = found.x > 0.5
        graph = sparse.csr_array((np.ones(size), (a[used], b[used])), shape=(size, size))
        loops, loop_of = sparse.csgraph.connected_components(graph, directed=False)
        if loops == 1:
            return sparse.csgraph.depth_first_order(graph, 0, directed=False)[0].tolist()
        members = loop_of == np.arange(loops)[:, None]
        inside = sparse.csr_array(members[:, a] & members[:, b])
        rules.append(optimize.LinearConstraint(inside, ub=members.sum(axis=1) - 1))


def _each(solve: Callable[[np.ndarray], list[int]], xy: np.ndarray) -> np.ndarray:
    """Gives `solve` each instance's distances [n, n], as shares of the longest."""
    if xy.shape[1] <= 3:
        return np.tile(np.arange(xy.shape[1]), (len(xy), 1))
    return from_zero(np.array([solve(d / (d.max() or 1.0)) for d in map(distances, xy)]))


def _rounded(distance: np.ndarray) -> list[list[int]]:
    return np.rint(distance * _LONGEST_EDGE).astype(int).tolist()
