"""Routing instances in the `.npz` files that RL4CO writes."""

from fractions import Fraction

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.arrays import checked_floats, in_range
from jaxseq.files.cities import Cities, with_distances
from jaxseq.files.disk import excerpt, listed
from jaxseq.files.inputs import Input
from jaxseq.tasks.routes.demands import countable
from jaxseq.tasks.routes.instance import NO_TIMES, Customers

_KNOWN = ("depot", "demand", "capacity", "time_windows", "durations")


def read_arrays(source: Input) -> list[Customers]:
    """From `locs` [instances, n, 2], `depot`, `demand` and `capacity`, and perhaps windows."""
    source.check_no_table_options("a .npz file")
    arrays = {"locs": np.asarray(source.array), **source.other_arrays}
    if unknown := listed(excerpt(key) for key in source.other_arrays if key not in _KNOWN):
        raise InputError(f"{source}: no search can keep to its {unknown}")
    if "demand" not in arrays:
        raise InputError(f"{source}: routes need an array named 'demand'")
    if arrays["locs"].ndim == 2:
        return [_instance(source, source.name, arrays)]
    count = len(arrays["locs"])
    arrays = {key: x if x.ndim else np.full(count, x) for key, x in arrays.items()}
    for key in (key for key, array in arrays.items() if len(array) != count):
        raise InputError(f"{source}: {key!r} has {len(arrays[key])} entries for {count} instances")
    return [
        _instance(source, f"{source.name}, instance {i}", {key: x[i] for key, x in arrays.items()})
        for i in range(count)
    ]


def _instance(source: Input, name: str, arrays: dict[str, np.ndarray]) -> Customers:
    """The depot comes first. Without an array of its own, it is the first of `locs`."""
    xy = checked_floats(name, arrays["locs"])
    if (depot := arrays.get("depot", np.zeros(0))).size > 2:
        raise InputError(f"{name}: there are several depots, and routes start from one")
    if xy.shape[1] != 2 or depot.size == 1:
        raise InputError(f"{name}: 'locs' and 'depot' must hold x and y")
    xy = checked_floats(name, np.concatenate([depot.reshape(-1, 2), xy]))

    def of_places(key: str, *of_depot: float) -> np.ndarray:
        array, shape = arrays[key], (len(xy), len(of_depot))
        if array.size == (shape[0] - 1) * shape[1]:
            array = np.append(of_depot, array)
        if array.size != shape[0] * shape[1] or not in_range(
            np.nan_to_num(array, nan=np.inf, posinf=0)
        ):
            raise InputError(f"{name}: {key!r} must hold numbers for each of {len(xy)} places")
        return array.reshape(shape)

    times = np.tile(NO_TIMES, (len(xy), 1))
    if "time_windows" in arrays:
        times[:, :2] = of_places("time_windows", *NO_TIMES[:2])
    if "durations" in arrays:
        times[:, 2:] = of_places("durations", 0.0)
    demands, stated = of_places("demand", 0.0)[:, 0], np.ravel(arrays.get("capacity", []))
    if len(stated) > 1 or not in_range(np.append(stated, demands)):
        raise InputError(f"{name}: expected one capacity, and finite demands")
    shares = demands.max() <= 1 and np.any(demands % 1)
    if shares and len(stated):  # RL4CO's generators divide the demands by it, and still state it.
        whole = np.round(demands * stated[0])
        demands = whole if np.allclose(demands * stated[0], whole, rtol=1e-6) else demands
    capacity = Fraction(str(stated[0])) if len(stated) else Fraction(1) if shares else None
    cities = with_distances(Cities(name, "EUCLIDEAN", xy), source.distances)
    return Customers.from_numbers(
        cities, *countable(demands, source.capacity_or(capacity, [])), 0, times
    )
