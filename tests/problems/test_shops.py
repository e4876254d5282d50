"""Job shops against brute force. All tiny shops are padded alike, so that few programs compile."""

import functools
import itertools
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import runtime_steps

from jaxseq import InputError, decoding
from jaxseq._support.trees import rows
from jaxseq.networks import Dispatcher
from jaxseq.problems import JobShop, check_problem, stack_shops
from jaxseq.problems.shops.tabu import begin_tabu, best_order, tabu_search
from jaxseq.reference.shops import cp_sat_order, shop_times

PROBLEM, KEY, PADDED = JobShop(), jax.random.key(0), (7, 40, 3, 7)


def drawn(seed, lengths=(3, 0, 2, 2), machines=3):
    """Odd seeds are flexible. A job may come back to a machine, and a duration may be 0."""
    rng = np.random.default_rng(seed)

    def operation():
        choices = rng.permutation(machines)[: rng.integers(1, 2 + 2 * (seed % 2))]
        return [(int(machine), int(rng.choice([0, 1, 2, 3, 5, 8, 11]))) for machine in choices]

    return [[operation() for _ in range(length)] for length in rng.permutation(lengths)]


TINY = [drawn(seed) for seed in range(24)]


def shop_of(jobs, padded=PADDED):
    return rows(jax.device_get(stack_shops([jobs], padded)), 0)


def optimum(jobs):
    @functools.cache
    def best(places, job_free, machine_free):
        ends = []
        for job, place in enumerate(places):
            for machine, duration in jobs[job][place] if place < len(jobs[job]) else ():
                end = max(job_free[job], machine_free[machine]) + duration
                changes = (
                    (places, job, place + 1),
                    (job_free, job, end),
                    (machine_free, machine, end),
                )
                ends.append(best(*((*x[:i], new, *x[i + 1 :]) for x, i, new in changes)))
        return min(ends, default=max(job_free))

    return best((0,) * len(jobs), (0,) * len(jobs), (0,) * 3)


def makespan(jobs, order):
    """Checks the schedule against the definition of one."""
    times = shop_times(jobs, np.asarray(order))
    remaining = iter(times)
    for job in jobs:
        own = list(itertools.islice(remaining, len(job)))
        assert all((m, end - start) in x for (m, start, end), x in zip(own, job, strict=True))
        assert all(a[2] <= b[1] for a, b in itertools.pairwise([(0, 0, 0), *own]))
    for a, b in itertools.combinations(times, 2):
        assert a[0] != b[0] or a[2] <= b[1] or b[2] <= a[1]
    return max(end for _, _, end in times)


def unit_of(jobs):
    return np.gcd.reduce([duration for job in jobs for x in job for _, duration in x])


@jax.jit
def dispatched(shop, rule, key):
    """By the rule of that number, or after the last of them, at random."""

    def advance(state, key):
        ratings = [rate(shop, state) for rate in PROBLEM.rules().values()]
        ratings = jnp.stack([*ratings, jax.random.uniform(key, ratings[0].shape)])[rule]
        allowed = PROBLEM.observe(shop, state)[1]
        after = PROBLEM.step(shop, state, jnp.argmax(jnp.where(allowed, ratings, -jnp.inf)))
        return jax.tree.map(functools.partial(jnp.where, allowed.any()), after, state), None

    keys = jax.random.split(key, PROBLEM.max_steps(shop))
    state = jax.lax.scan(advance, PROBLEM.reset(shop), keys)[0]
    return -PROBLEM.score(shop, state), PROBLEM.solution(shop, state)


begin, search = jax.jit(begin_tabu), jax.jit(tabu_search)


def random_start(shop):
    return begin(shop, dispatched(shop, 4, KEY)[1])


def test_every_sequence_of_actions_is_a_schedule_and_the_best_is_optimal():
    step = jax.jit(PROBLEM.step)

    @jax.jit
    def look(shop, state):
        return [x(shop, state) for x in (PROBLEM.observe, PROBLEM.score, PROBLEM.solution)]

    def makespans(jobs, shop, state):
        (view, allowed), score, order = jax.device_get(look(shop, state))
        assert all(np.isfinite(x).all() for x in view)
        for action in np.flatnonzero(allowed):
            yield from makespans(jobs, shop, step(shop, state, action))
        if not allowed.any():
            assert makespan(jobs, order) == -score * unit_of(jobs)
            yield makespan(jobs, order)

    for jobs in TINY:
        shop = shop_of(jobs)
        assert min(makespans(jobs, shop, jax.jit(PROBLEM.reset)(shop))) == optimum(jobs)


@pytest.mark.parametrize("number", range(4), ids=list(PROBLEM.rules()))
def test_a_rule_is_the_textbooks_without_delay(number):
    rng = np.random.default_rng(number)
    routes = np.array([rng.permutation(5) for _ in range(6)])
    durations = rng.integers(1, 10**5, routes.shape)
    place, job_free, machine_free, starts = [0] * 6, [0] * 6, [0] * 5, np.zeros_like(routes)

    def urgency(job):
        rest = durations[job, place[job] :]
        start = max(job_free[job], machine_free[routes[job, place[job]]])
        return start, [-rest.sum(), rest[0], -len(rest), job_free[job]][number]

    for _ in range(routes.size):
        job = min((job for job in range(6) if place[job] < 5), key=urgency)
        at = job, place[job]
        starts[at] = urgency(job)[0]
        job_free[job] = machine_free[routes[at]] = starts[at] + durations[at]
        place[job] += 1
    jobs = np.stack([routes, durations], axis=2)[:, :, None].tolist()
    times = shop_times(jobs, np.asarray(dispatched(shop_of(jobs), number, KEY)[1]))
    assert [start for _, start, _ in times] == starts.ravel().tolist()


def test_a_rule_keeps_an_operation_off_a_machine_that_is_slow_for_it():
    jobs = [[[(0, 2), (1, 50)]], [[(1, 1)]]]
    assert [dispatched(shop_of(jobs), rule, KEY)[0] for rule in range(4)] == [2] * 4


@pytest.mark.parametrize("unit", [60, 10**20, Fraction(1, 7), Fraction(1, 1000)])
def test_the_unit_of_time_changes_nothing(unit):
    number = float if unit == Fraction(1, 1000) else lambda x: x
    jobs = [[[(m, number(d * unit)) for m, d in x] for x in job] for job in TINY[1]]
    jax.tree.map(np.testing.assert_array_equal, shop_of(jobs), shop_of(TINY[1]))


def test_durations_too_long_for_32_bits_are_rounded_and_still_scheduled_well():
    jobs = [[[(m, d * 10**15 + m) for m, d in x] for x in job] for job in TINY[3]]
    found = search(shop := shop_of(jobs), random_start(shop), KEY, 300)
    assert makespan(jobs, best_order(found)) // 10**15 == optimum(TINY[3])


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ([[], []], "at least one operation"),
        ([[[(0, 1)], []]], "operation 1 of job 0 needs distinct machines"),
        ([[[(0, 1), (0, 2)]]], "distinct machines"),
        ([[[(-1, 1)]]], "from 0 up"),
        ([[], [[(0, -1)]]], "job 1 has a duration that is negative"),
        ([[[(0, np.nan)]]], "not finite"),
    ],
)
def test_what_is_no_shop_is_refused(jobs, cause):
    with pytest.raises(InputError, match=cause):
        stack_shops([jobs])


@pytest.mark.parametrize(
    ("order", "cause"),
    [([(0, 0)], "once"), ([(1, 1), (0, 0)], "before its turn"), ([(0, 1), (1, 1)], "cannot do")],
)
def test_what_is_no_schedule_is_refused(order, cause):
    with pytest.raises(ValueError, match=cause):
        shop_times([[[(0, 1)], [(1, 1)]]], order)


def test_the_search_finds_the_optimum_and_its_bound_is_never_above_it():
    improved = 0
    for jobs in TINY:
        start = random_start(shop := shop_of(jobs))
        found, unit = search(shop, start, KEY, 300), unit_of(jobs)
        assert makespan(jobs, best_order(found)) == found.makespan * unit == optimum(jobs)
        assert found.bound <= found.makespan
        assert (found.iterations < 300) == (found.bound == found.makespan)
        improved += found.makespan < start.makespan
    assert improved > 5


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_a_planted_schedule_of_six_jobs_in_which_nothing_waits(seed):
    rng = np.random.default_rng(seed)
    shifts = rng.integers(1, 10, 6).tolist()
    jobs = [[] for _ in range(6)]
    for duration in shifts:
        for job, machine in zip(jobs, rng.permutation(6).tolist(), strict=True):
            job.append([(machine, duration)])
    job_by_job = [*enumerate(x[0][0] for job in jobs for x in job), *[(-1, -1)] * 4]
    start = begin(shop := shop_of(jobs), np.int32(job_by_job))
    assert start.makespan > 2 * sum(shifts)
    assert makespan(jobs, best_order(search(shop, start, KEY, 5000))) == sum(shifts)


@pytest.mark.parametrize("seed", range(4))
def test_every_move_leaves_a_schedule_and_pieces_give_what_one_call_does(seed):
    shop = shop_of(jobs := drawn(seed, (9, 8, 7, 6, 5, 3, 1), 5))
    found = start = random_start(shop)._replace(bound=jnp.int32(0))
    seen = [makespan(jobs, best_order(start))]
    for _ in range(100):
        found = jax.device_get(search(shop, found, KEY, 1))
        order, machine = found.current
        seen.append(makespan(jobs, np.c_[order, machine[order]]))
        assert found.makespan == min(seen)
    assert min(seen) < seen[0]
    jax.tree.map(np.testing.assert_array_equal, found, search(shop, start, KEY, 100))


def test_the_search_is_one_kernel_on_a_cpu():
    shop = shop_of(TINY[0])
    assert "while" not in runtime_steps(search.lower(shop, random_start(shop), KEY, 1))


def test_generated_shops_are_of_both_kinds_and_many_shapes():
    shops = jax.jit(jax.vmap(JobShop(6, 4, 6, 3, 0.5).generate))(jax.random.split(KEY, 40))
    kinds = set()
    for machines, durations, offsets, *_ in zip(*jax.device_get(shops), strict=True):
        pairs = np.stack([machines, durations], axis=2).tolist()
        operations = [[pair for pair in choices if pair[0] >= 0] for choices in pairs]
        jobs = [operations[a:b] for a, b in itertools.pairwise(offsets) if b > a]
        assert not any(operations[offsets[-1] :])
        np.testing.assert_array_equal(shop_of(jobs).durations[:24] * unit_of(jobs), durations)
        is_plain = machines[:, 1].max() < 0
        for job in jobs if is_plain else ():
            assert sorted(x[0][0] for x in job) == list(range(machines.max() + 1))
        kinds.add((is_plain, len(jobs), len(set(map(len, jobs))) > 1))
    assert {(True, 6, False), (True, 4, False), (False, 6, True), (False, 4, True)} <= kinds


@pytest.mark.slow
def test_it_passes_the_check_of_a_problem():
    check_problem(JobShop(4, 3, 4, choices=2, flexible=0.5))


@pytest.mark.slow
def test_padding_changes_no_probability_of_the_dispatchers():
    policy, jobs = Dispatcher(8), drawn(1, (9, 8, 7, 3), 4)
    params = decoding.init_params(policy, KEY, PROBLEM, shop_of(jobs))
    play = jax.jit(functools.partial(decoding.rollout, policy, params, PROBLEM))
    tight, padded = play(shop_of(jobs, (1, 1, 1, 1))), play(shop_of(jobs, (9, 40, 5, 9)))
    assert tight.finished
    assert tight.score == padded.score
    assert padded.actions.tolist() == tight.actions.tolist() + [-1] * 13
    assert tight.log_probs.sum() < -1
    np.testing.assert_allclose(padded.log_probs[:27], tight.log_probs, atol=1e-5)


def test_cp_sat_finds_the_optimum_in_any_unit():
    pytest.importorskip("ortools")
    for jobs in TINY:
        in_hours = [[[(m, Fraction(d, 60)) for m, d in x] for x in job] for job in jobs]
        assert makespan(jobs, cp_sat_order(in_hours, seconds=60, workers=1)) == optimum(jobs)
