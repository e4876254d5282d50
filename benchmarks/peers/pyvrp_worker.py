"""PyVRP's worker. Its answer is checked and measured as ours is."""

import jax
import joblib
import numpy as np

from benchmarks.records import Record
from jaxseq._support.machine import installed_version
from jaxseq.files import Cities
from jaxseq.tasks.routes import Customers


def by_pyvrp(x: Cities | Customers, seconds: float) -> Record:
    """The best of independent seeds, one on each core that ours has. It needs `pip install pyvrp`.

    Starting the processes and building the problem come before its time limit.
    """
    cores = jax.local_device_count("cpu")
    runs = (joblib.delayed(_objective)(x, seconds, seed) for seed in range(cores))
    feasible = [found for found in joblib.Parallel(cores)(runs) if found is not None]
    facts = {"seconds": seconds, "seeds": cores, "pyvrp": installed_version("pyvrp")}
    return {"objective": min(feasible, default=None), **facts}


def _objective(x: Cities | Customers, seconds: float, seed: int) -> float | None:
    """With its default settings."""
    import pyvrp

    each = np.arange(x.size)
    if isinstance(x, Cities):
        x = Customers(x, each * 0, 1, vehicles=1)
    costs = x.cities.distances(each[:, None], each) * (each[:, None] != each)
    unit = 10 if np.any(costs % 1) else 1
    service = np.zeros(x.size) if x.service is None else x.service
    times: list[Record] = [{"service_duration": round(unit * stay)} for stay in service]
    for own, (early, late) in zip(times, [] if x.windows is None else x.windows, strict=False):
        own |= {"tw_early": round(unit * early), "tw_late": round(unit * late)}
    assert x.depot == 0
    day = {key: value for key, value in times[0].items() if key.startswith("tw")}
    clients = [pyvrp.Client(i, [int(x.demands[i])], **times[i]) for i in each[1:]]
    fleet = pyvrp.VehicleType(x.vehicles or x.size, [x.capacity], **day)
    places, matrix = [pyvrp.Location(0, 0)] * x.size, np.rint(unit * costs).astype(np.int64)
    data = pyvrp.ProblemData(
        places, clients, [pyvrp.Depot(0, **times[0])], [fleet], [matrix], [matrix]
    )
    best = pyvrp.solve(data, pyvrp.stop.MaxRuntime(seconds), seed, collect_stats=False).best
    routes = [[1 + stop.idx for stop in route if stop.is_client()] for route in best.routes()]
    return None if x.fault(routes) else x.tour_length(x.stops(routes))
