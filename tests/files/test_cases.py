"""Small files that were once misread. `cases.csv` has what is right for each, by enumeration."""

import csv
import itertools
import json
import logging
from pathlib import Path

import numpy as np
import pytest
from inputs import read

from jaxseq import InputError
from jaxseq.cli import main
from jaxseq.tasks.knapsack import Inventory
from jaxseq.tasks.routes import Customers

FOLDER = Path(__file__).parent / "cases"
CASES = list(csv.reader((FOLDER / "cases.csv").read_text().splitlines()))[1:]


def shortest_round_trips(cities):
    """From place 0 through each subset of the others, by dynamic programming."""
    places = np.arange(cities.size)
    lengths, others = cities.distances(places[:, None], places), cities.size - 1
    subsets, best = np.arange(2**others), np.full((2**others, others), np.inf)
    best[1 << places[:-1], places[:-1]] = lengths[0, 1:]
    for count, last in itertools.product(range(2, others + 1), range(others)):
        some = subsets[(np.bitwise_count(subsets) == count) & (subsets >> last & 1 == 1)]
        best[some, last] = (best[some ^ 1 << last] + lengths[1:, last + 1]).min(axis=1)
    return (best + lengths[1:, 0]).min(axis=1)


def optimum(found):
    if isinstance(found, Inventory):
        choices = map(np.flatnonzero, itertools.product([0, 1], repeat=found.size))
        fitting = (x for x in choices if found.packed_weight(x) <= found.stated_capacity)
        return max(map(found.packed_value, fitting))
    if not isinstance(found, Customers):
        return shortest_round_trips(found)[-1]
    return shortest_routes(found)


def shortest_routes(customers):
    """By every order of every subset that fits a vehicle. Place 0 is the depot."""
    places, full = np.arange(customers.size), 2 ** (customers.size - 1) - 1
    lengths = customers.cities.distances(places[:, None], places)
    trips, best = shortest_round_trips(customers.cities), np.array([0] + [np.inf] * full)
    for served in range(1, full + 1):
        route = [place for place in places[1:] if served >> place - 1 & 1]
        if customers.demands[route].sum() > customers.capacity:
            trips[served] = np.inf
        elif customers.windows is not None:
            orders = ([0, *x, 0] for x in itertools.permutations(route))
            timely = (x for x in orders if is_on_time(customers, lengths, x))
            trips[served] = min((lengths[x[:-1], x[1:]].sum() for x in timely), default=np.inf)
    for _ in range(customers.vehicles or customers.size):
        for served in range(full, 0, -1):
            routes = (x for x in range(1, served + 1) if x & served == x)
            best[served] = min(best[served], *(trips[x] + best[served ^ x] for x in routes))
    return best[-1]


def is_on_time(customers, lengths, stops):
    time = customers.windows[0, 0]
    for start, end in itertools.pairwise(stops):
        time = max(time + lengths[start, end] * customers.pace, customers.windows[end, 0])
        if time > customers.windows[end, 1]:
            return False
        time += 0 if customers.service is None else customers.service[end]
    return True


def is_right(right, said, measure):
    def holds(kind, value):
        if kind == "says":
            return value in said
        return measure(kind) == pytest.approx(float(value), abs=1e-3)

    return any(holds(*answer.split("=")) for answer in right.split("|"))


@pytest.mark.parametrize(("name", "flags", "right"), CASES)
def test_what_is_read_has_the_right_answer(caplog, monkeypatch, name, flags, right):
    monkeypatch.chdir(FOLDER)
    words = flags.replace("--", "").split()
    options = dict(zip(words[::2], words[1::2], strict=True))
    options |= {"speed": float(options["speed"])} if "speed" in options else {}
    try:
        with caplog.at_level(logging.INFO, "jaxseq"):
            found = read(name, **options)
    except InputError as error:
        said, measure = str(error), lambda _: None
    else:
        assert [x.levelname for x in caplog.records].count("INFO") == 1
        said = " ".join(
            x.message for x in caplog.records if x.levelname == "WARNING" or "EW" in right
        )
        measure = lambda kind: found.size if kind == "size" else optimum(found)  # noqa: E731
    assert is_right(right, said.replace(name, ""), measure)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "flags", "right"), CASES)
def test_the_command_gives_the_right_answer(capsys, monkeypatch, name, flags, right):
    monkeypatch.chdir(FOLDER)
    status = main(["solve", name, "--json", *flags.split()])
    out, err = capsys.readouterr()
    assert status in (0, 2)
    assert is_right(right, err.replace(name, ""), (json.loads(out) if status == 0 else {}).get)
