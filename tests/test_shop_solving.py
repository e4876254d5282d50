import itertools

import numpy as np
import pytest

import jaxseq
from jaxseq.tasks.shops import improving
from jaxseq.tasks.shops.instance import Workshop


def random_jobs(jobs, machines, choices=1):
    rng = np.random.default_rng(0)

    def operation(first):
        return [(1 + (first + i) % machines, int(rng.integers(1, 30))) for i in range(choices)]

    return [[operation(x) for x in rng.permutation(machines).tolist()] for _ in range(jobs)]


def checked_makespan(jobs, solution):
    spans = []
    for job, slots in zip(jobs, solution, strict=True):
        own = [(m, start, start + dict(x)[m]) for x, (m, start) in zip(job, slots, strict=True)]
        assert all(a[2] <= b[1] for a, b in itertools.pairwise(own))
        spans += own
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in itertools.pairwise(sorted(spans)))
    return max(end for *_, end in spans)


def brute_makespan(jobs):
    def best(places, ready, free):
        ends = []
        for j, job in enumerate(jobs):
            for machine, time in job[places[j]] if places[j] < len(job) else []:
                end = max(ready[j], free.get(machine, 0)) + time
                ends.append(
                    best(places | {j: places[j] + 1}, ready | {j: end}, free | {machine: end})
                )
        return min(ends, default=max(ready.values()))

    zeros = dict.fromkeys(range(len(jobs)), 0)
    return best(zeros, zeros, {})


@pytest.mark.slow
def test_the_default_search_finds_the_optimum_also_from_a_start(tmp_path):
    jobs = random_jobs(3, 3)
    shop, optimum = Workshop.of("small", jobs), brute_makespan(jobs)
    found = jaxseq.solve(shop, samples=300)
    assert found.objective == checked_makespan(jobs, found.solution) == optimum
    assert (found.search, found.learned) == ("improve", True)
    steps = [(j, i, x[0][0]) for j, job in enumerate(jobs) for i, x in enumerate(job)]
    rows = [f"{j},{i},{machine},{100 * n}" for n, (j, i, machine) in enumerate(steps)]
    (start := tmp_path / "start.csv").write_text("\n".join(["job,operation,machine,start", *rows]))
    again = jaxseq.solve(shop, samples=300, start=start)
    assert (again.objective, again.learned) == (optimum, False)
    assert again.plot().axes[0].get_yticklabels()[0].get_text() == "1"


@pytest.mark.slow
def test_the_search_stops_at_the_lower_bound():
    shop = Workshop.of("one machine", [[[(7, time)]] for time in (3, 4, 5)])
    found = jaxseq.solve(shop, samples=10**9)
    assert (found.objective, found.candidates) == (12, 1)


@pytest.mark.slow
def test_the_control_starts_from_the_rule_and_is_not_learned():
    jobs = random_jobs(8, 6, choices=2)
    shop = Workshop.of("flexible", jobs)
    [row] = jaxseq.evaluate("jobshop_rule", [shop], baselines=["most_work"]).rows
    found = jaxseq.solve(shop, model="jobshop_rule", samples=300)
    assert found.objective == checked_makespan(jobs, found.solution)
    assert found.objective < row["makespan"] == row["most_work"]
    assert not found.learned


def test_tabu_search_takes_no_heat():
    with pytest.raises(jaxseq.InputError, match="heat cannot go with tabu search"):
        jaxseq.solve(Workshop.of("shop", random_jobs(2, 2)), model="jobshop_rule", heat=(1, 1))


def test_small_shops_share_two_sizes_in_the_default_search():
    sizes = [(3, 3, 1), (10, 10, 1), (20, 5, 1), (15, 15, 1), (4, 4, 2), (20, 10, 5)]
    posed = [improving._posed(Workshop.of("small", random_jobs(*size))) for size in sizes]
    assert len({tuple(x.shape for x in shop) for shop in posed}) == 2
    assert [shop.offsets[-1] for shop in posed] == [jobs * steps for jobs, steps, _ in sizes]
