"""Trains every algorithm for the same processor time, and keeps equal_time.json.

    taskset -c 0 python benchmarks/results/equal_time.py DATA/lm1b pointer attention spelling

Each algorithm first tries three learning rates briefly, and is judged on validation instances. The
best rate then trains three other seeds, which are measured on test instances. Compilation is not on
the clock. What the record already holds is not measured again.
"""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from cells import Record, load
from ml_collections import ConfigDict

from jaxseq import algorithms, runs, training
from jaxseq._support.console import set_up_jax
from jaxseq.decoding import init_params
from jaxseq.experiments import spelling, tsp, tsp_attention
from jaxseq.files import read_splits
from jaxseq.files.writing import write_json
from jaxseq.labels import make_labels
from jaxseq.problems import TSP, stack_points
from jaxseq.runs.folder import environment
from jaxseq.runs.reinforcement import LATER_ALGORITHMS
from jaxseq.runs.text_phases import make_critic
from jaxseq.types import Params

SECONDS, TUNING_SECONDS, SEEDS = 20.0, 5.0, (1, 2, 3)
BATCH, SAMPLES, LIKELIHOOD_STEPS = 32, 8, 3000
ALGORITHMS = ("reinforce", "q_actor_critic", *LATER_ALGORITHMS)
_ONE_SAMPLE = ("reinforce", "q_actor_critic", "rollout")
Make = Callable[[jax.Array, Any], algorithms.Algorithm]  # Of a key and a learning rate.


class Arena(NamedTuple):
    """A task and a network. Both judges give a figure that is better lower."""

    phases: dict[str, list[tuple[float, Make]]]  # For each algorithm, shares of the time.
    first_weights: Callable[[jax.Array], Params]
    batches: training.Batches
    rates: tuple[float, ...]
    validate: Callable[[Params], float]
    test: Callable[[Params], float]


def settings(config: ConfigDict, name: str, **changes: Any) -> ConfigDict:
    """The same optimiser for all. The clock, and not the config, lowers its rate."""
    shared = {"optimizer": "muon", "warmup_steps": 10, "decay_factor": 1.0, "algorithm": name}
    shared |= {"samples": 1 if name in _ONE_SAMPLE else SAMPLES, "rollout_every": 25}
    return ConfigDict(config.to_dict() | shared | changes)


def tour_gap(policy: Any, problem: TSP, seed: int) -> Callable[[Params], float]:
    """How much longer than LKH's the greedy tours of 1,000 instances are, in percent."""
    cities = np.random.default_rng([18, seed]).random((1000, problem.size, 2))
    tours = np.take_along_axis(cities, np.array(make_labels("lkh", list(cities)))[..., None], 1)
    best = np.linalg.norm(tours - np.roll(tours, 1, axis=1), axis=2).sum(axis=1).mean()
    score = training.greedy_validation(policy, problem, stack_points(cities))
    return lambda params: 100 * (-float(score(params)) / float(best) - 1)


def tours(config: ConfigDict) -> Arena:
    """TSP20 from fresh weights."""
    problem, policy = TSP(config.size), tsp.make_policy(config)
    example = problem.generate(jax.random.key(0))

    def make(name: str, key: jax.Array, rate: Any) -> algorithms.Algorithm:
        own = settings(config, name, baseline="critic" if name == "reinforce" else config.baseline)
        own = ConfigDict(own.to_dict() | {"seed": jax.random.bits(key)})  # For any critic.
        return tsp.make_algorithm(own, policy, problem, rate)

    return Arena(
        {name: [(1.0, functools.partial(make, name))] for name in ALGORITHMS},
        lambda key: init_params(policy, key, problem, example),
        training.generated_batches(problem.generate, BATCH),
        tuple(config.learning_rate * x for x in (1 / 3, 1, 3)),
        *(tour_gap(policy, problem, seed) for seed in (0, 1)),
    )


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
    names = {"reinforce": "reinforce_linear", "q_actor_critic": "actor_critic"}

    def make(name: str, alone: bool, key: jax.Array, rate: Any) -> algorithms.Algorithm:
        own = settings(config, names.get(name, name))
        judge = critic, critic.init(key, actor, problem, problem.example())
        if alone:
            parts = actor, problem, None, *judge, runs.make_optimizer(own)
            return algorithms.q_actor_critic(*parts, **runs.critic_options(own))
        return spelling.make_algorithm(
            own, actor, problem, rate, judge if "critic" in name else None
        )

    def error_rate(lines: Any) -> Callable[[Params], float]:
        judge = runs.text_validation(actor, problem, task, splits._replace(validation=lines), 5000)
        return lambda params: -judge(params)["validation_score"]

    phases: dict[str, list[tuple[float, Make]]]
    phases = {x: [(1.0, functools.partial(make, x, False))] for x in (*ALGORITHMS, "likelihood")}
    phases["q_actor_critic"] = [
        (share, functools.partial(make, "q_actor_critic", alone))
        for share, alone in ((0.25, True), (0.75, False))
    ]
    judges = error_rate(splits.validation), error_rate(splits.test)
    return Arena(phases, lambda _: weights, batches.sources[0], (1e-4, 3e-4, 1e-3), *judges)


def trainer(arena: Arena, name: str) -> Callable[[int, float, float], tuple[Params, int]]:
    """Maps (a seed, a first rate, seconds) to the weights and the steps. The rate falls to 0."""

    @functools.partial(jax.jit, static_argnums=0)
    def begin(make: Make, key: jax.Array, before: Any) -> algorithms.TrainState:
        state = make(key, 0.0).init(before.params if before else arena.first_weights(key))
        return state._replace(extra=before.extra) if before else state

    @functools.partial(jax.jit, static_argnums=0)
    def step(make: Make, state: Any, key: jax.Array, rate: float) -> algorithms.TrainState:
        batch_key, own = jax.random.split(jax.random.fold_in(key, state.step))
        return make(key, rate).update(state, arena.batches(state.step, batch_key), own)[0]

    def train(seed: int, rate: float, seconds: float) -> tuple[Params, int]:
        state, key = None, jax.random.key(seed)
        for share, make in arena.phases[name]:
            state = begin(make, key, state)
            jax.block_until_ready(step(make, step(make, state, key, 0.0), key, 0.0))
            end = time.process_time() + share * seconds
            while (left := end - time.process_time()) > 0:
                state = jax.block_until_ready(step(make, state, key, rate * left / share / seconds))
        assert state is not None
        return state.params, int(state.step)

    return train


def measure(arena: Arena, name: str) -> Record:
    """Tunes one algorithm, and trains its seeds."""
    train = trainer(arena, name)
    tried = [arena.validate(train(0, rate, TUNING_SECONDS)[0]) for rate in arena.rates]
    rate = arena.rates[np.nanargmin(tried)]
    trained = [train(seed, rate, SECONDS) for seed in SEEDS]
    return {
        "tuning": {f"{x:.2g}": round(y, 3) for x, y in zip(arena.rates, tried, strict=True)},
        "rate": float(f"{rate:.2g}"),
        "steps": [steps for _, steps in trained],
        "tests": [round(arena.test(params), 3) for params, _ in trained],
    }


def main() -> None:
    """Writes the record after each algorithm."""
    arenas: dict[str, Callable[[str], Arena]] = {
        "pointer": lambda _: tours(tsp.get_config("quick")),
        "attention": lambda _: tours(tsp_attention.get_config("quick")),
        "spelling": text,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a corpus for spelling")
    parser.add_argument("arenas", nargs="+", choices=arenas)
    flags = parser.parse_args()
    set_up_jax()
    for title in flags.arenas:
        arena = arenas[title](flags.data)
        before = round(arena.test(arena.first_weights(jax.random.key(SEEDS[0]))), 3)
        for name in arena.phases:
            if name not in (load("equal_time") or {}).get(title, {}):
                print(title, name, found := measure(arena, name), flush=True)
                record = load("equal_time") or {**environment(), "seconds": SECONDS}
                record[title] = record.get(title, {"before": before}) | {name: found}
                write_json(Path(__file__).with_name("equal_time.json"), record)


if __name__ == "__main__":
    main()
