"""Trains every algorithm for the same processor time."""

import functools
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks import records
from benchmarks.quality.tours import tour_lengths
from benchmarks.records import Record
from jaxseq import algorithms, runs, training
from jaxseq._support.machine import keep_compiled_programs
from jaxseq.decoding import init_params
from jaxseq.experiments import spelling, tsp, tsp_attention
from jaxseq.files import read_splits
from jaxseq.problems import TSP, stack_points
from jaxseq.runs.reinforcement import LATER_ALGORITHMS
from jaxseq.runs.text_phases import make_critic
from jaxseq.types import Params

LEAST_TUNING_SECONDS, SEEDS = 5.0, (1, 2, 3)
BATCH, SAMPLES, LIKELIHOOD_STEPS = 32, 8, 3000
PHASES = {name: {name: 1.0} for name in ("reinforce", "q_actor_critic", *LATER_ALGORITHMS)}
_ONE_SAMPLE = ("reinforce", "q_actor_critic", "rollout")


class Arena(NamedTuple):
    """A task and a network. Both judges give a figure that is better lower."""

    make: Callable[[str, jax.Array, Any], algorithms.Algorithm]  # Of a name, a key and a rate.
    phases: dict[str, dict[str, float]]  # For each algorithm, its phases and their shares of time.
    first_weights: Callable[[jax.Array], Params]
    batches: training.Batches
    rates: tuple[float, ...]
    validate: Callable[[Params], float]
    test: Callable[[Params], float]
    leeway: float = 0.5  # By which a figure may be worse through noise alone.


def settings(config: ConfigDict, name: str, **changes: Any) -> ConfigDict:
    """The same optimiser for all. The clock, and not the config, lowers its rate."""
    shared = {"optimizer": "muon", "warmup_steps": 10, "decay_factor": 1.0, "algorithm": name}
    shared |= {"samples": 1 if name in _ONE_SAMPLE else SAMPLES, "rollout_every": 25}
    return ConfigDict(config.to_dict() | shared | changes)


def tour_gap(policy: Any, problem: TSP, seed: int) -> Callable[[Params], float]:
    """How much longer than LKH's the greedy tours of 1,000 instances are, in percent."""
    cities = np.random.default_rng([18, seed]).random((1000, problem.size, 2))
    best = float(np.mean(tour_lengths("lkh", cities)))
    score = training.greedy_validation(policy, problem, stack_points(cities))
    return lambda params: 100 * (-float(score(params)) / best - 1)


def tours(config: ConfigDict) -> Arena:
    """TSP20 from fresh weights."""
    problem, policy = TSP(config.size), tsp.make_policy(config)
    example = problem.generate(jax.random.key(0))

    def make(name: str, key: jax.Array, rate: Any) -> algorithms.Algorithm:
        baseline = "critic" if name == "reinforce" else config.baseline
        own = settings(config, name, baseline=baseline, seed=jax.random.bits(key))  # A critic's.
        return tsp.make_algorithm(own, policy, problem, rate)

    weights = functools.partial(init_params, policy, problem=problem, instance=example)
    batches = training.generated_batches(problem.generate, BATCH)
    rates = tuple(config.learning_rate * x for x in (1 / 3, 1, 3))
    judges = tour_gap(policy, problem, seed=0), tour_gap(policy, problem, seed=1)
    return Arena(make, PHASES, weights, batches, rates, *judges)


def text(data: str) -> Arena:
    """Spelling, from one actor trained by log-likelihood. The critic learns alone at first."""
    config, key = spelling.get_config("quick"), jax.random.key(0)
    config.update(data=data, critic="aligned", likelihood_weight=0.0, batch_size=BATCH)
    splits = read_splits(data, languages=())
    task = spelling.make_task(config, splits)
    problem, batches = spelling.make_data(config, task, splits)
    actor = spelling.make_policy(config, task.source.size, task.target.size)
    critic = make_critic(config, task.target.size)
    muon = runs.make_optimizer(settings(config, "", decay_factor=0.1, decay_steps=LIKELIHOOD_STEPS))
    teacher = algorithms.supervised(actor, problem, muon)
    first = teacher.init(init_params(actor, key, problem, problem.example()))
    weights = training.fit(teacher, first, batches, LIKELIHOOD_STEPS, key).params
    critics = {"critic_alone": 0.25, "actor_critic": 0.75}
    phases = PHASES | {"reinforce": {"reinforce_linear": 1.0}, "q_actor_critic": critics}
    phases |= {"likelihood": {"likelihood": 1.0}}

    def make(name: str, key: jax.Array, rate: Any) -> algorithms.Algorithm:
        own = settings(config, name.replace("critic_alone", "actor_critic"))
        judge = critic, critic.init(key, actor, problem, problem.example())
        if name == "critic_alone":
            parts = actor, problem, None, *judge, runs.make_optimizer(own)
            return algorithms.q_actor_critic(*parts, **runs.critic_options(own))
        its_critic = judge if "critic" in name else None
        return spelling.make_algorithm(own, actor, problem, rate, its_critic)

    def error_rate(lines: Any) -> Callable[[Params], float]:
        judge = runs.text_validation(actor, problem, task, splits._replace(validation=lines), 5000)
        return lambda params: -judge(params)["validation_score"]

    judges = error_rate(splits.validation), error_rate(splits.test)
    return Arena(make, phases, lambda _: weights, batches.sources[0], (1e-4, 3e-4, 1e-3), *judges)


def trainer(arena: Arena, name: str) -> Callable[[int, float, float], tuple[Params, int]]:
    """Maps (a seed, a first rate, seconds) to the weights and the steps. The rate falls to 0."""

    @functools.partial(jax.jit, static_argnums=0)
    def begin(phase: str, key: jax.Array, before: Any) -> algorithms.TrainState:
        state = arena.make(phase, key, 0.0).init(
            before.params if before else arena.first_weights(key)
        )
        return state._replace(extra=before.extra) if before else state

    @functools.partial(jax.jit, static_argnums=0)
    def step(phase: str, state: Any, key: jax.Array, rate: float) -> algorithms.TrainState:
        batch_key, own = jax.random.split(jax.random.fold_in(key, state.step))
        batch = arena.batches(state.step, batch_key)
        return arena.make(phase, key, rate).update(state, batch, own)[0]

    def train(seed: int, rate: float, seconds: float) -> tuple[Params, int]:
        state, key = None, jax.random.key(seed)
        for phase, share in arena.phases[name].items():
            state = begin(phase, key, state)
            jax.block_until_ready(step(phase, step(phase, state, key, 0.0), key, 0.0))
            end = time.process_time() + share * seconds
            while (left := end - time.process_time()) > 0:
                now = rate * left / share / seconds
                state = jax.block_until_ready(step(phase, state, key, now))
        assert state is not None
        return state.params, int(state.step)

    return train


def measure(arena: Arena, name: str, seconds: float) -> Record:
    """Tunes one algorithm, and trains its seeds."""
    train, briefly = trainer(arena, name), max(LEAST_TUNING_SECONDS, seconds / 10)
    tried = [arena.validate(train(0, rate, briefly)[0]) for rate in arena.rates]
    diverged, best = [], int(np.nanargmin(tried))
    for place in range(best, -1, -1):
        rate, trained = arena.rates[place], []
        for seed in SEEDS:
            trained.append(train(seed, rate, seconds))
            if place and not arena.validate(trained[-1][0]) <= arena.leeway + tried[best]:
                diverged.append(float(f"{rate:.2g}"))
                break
        else:
            break
    return {
        "seconds": seconds,
        "tuning": {f"{x:.2g}": round(y, 3) for x, y in zip(arena.rates, tried, strict=True)},
        "diverged": diverged,
        "rate": float(f"{rate:.2g}"),
        "steps": [steps for _, steps in trained],
        "tests": [round(arena.test(params), 3) for params, _ in trained],
    }


def equal_time(
    data: str,
    title: Literal["pointer", "attention", "spelling"],
    only: str = "",
    seconds: float = 120,
) -> None:
    """Every algorithm for the same processor time. Run it on one core, as by `taskset -c 0`.

    Each first tries three learning rates briefly, and is judged on validation instances. The best
    rate then trains three other seeds, which are measured on test instances. If a seed validates
    worse than the brief run did, the rate has diverged, and all start again with the next lower.
    Compilation is not on the clock. What the record holds is not measured again, and several
    processes may share it by --only ALGORITHM. DATA is a corpus for spelling.
    """
    keep_compiled_programs()
    script = tsp if title == "pointer" else tsp_attention
    arena = text(data) if title == "spelling" else tours(script.get_config("quick"))
    untrained = arena.first_weights(jax.random.key(SEEDS[0]))
    records.once("equal_time", [title, "before"], arena.test, untrained)
    for name in [only] if only else arena.phases:
        records.once("equal_time", [title, name], measure, arena, name, seconds)
