"""A small network learns which part of a set of routes to ruin, and in which order to rebuild it.

    python routing.py --preset cpu

The plain rule anneals generated instances. On the way, every plan that a ruin offers is tried, and
what it gained is kept. REINFORCE then learns to pick the plans that gain most.
"""

import dataclasses
import functools
import operator
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from ml_collections import ConfigDict

from jaxseq import algorithms, runs, search, training
from jaxseq.networks import Policy, RuinPolicy, RuinRule
from jaxseq.problems import Routing, RoutingView

HOTTEST, COLDEST, ROUNDS_BETWEEN = 1.0, 0.02, 10


def get_config(preset: str = "quick") -> ConfigDict:
    """None of the papers has this problem, so `paper` is only a longer run."""
    quick = runs.shared_config()
    quick.size = 50  # Places.
    quick.instances = 128
    quick.rounds = 2000  # Of annealing, before an instance's ruins are tried.
    quick.ruins = 256  # For each instance.
    quick.reward = "gain"  # Or "move", for any change that annealing would accept.
    quick.work_weight = 0.0  # At 1, a plan has to earn the mean reward for its work.
    quick.width = 16
    quick.steps = 500
    quick.batch_size = 16
    quick.samples = 8
    quick.entropy_bonus = 0.1
    quick.optimizer = "adam"
    quick.learning_rate = 1e-2
    quick.weight_decay = 0.0
    quick.max_gradient_norm = 1000.0
    quick.warmup_steps = 0
    quick.schedule = "linear"
    quick.decay_steps = 0
    quick.decay_factor = 0.02
    quick.validate_every = 100
    quick.validation_size = 16

    cpu = {"size": 100, "instances": 512, "rounds": 8000, "ruins": 512, "validation_size": 32}
    cpu |= {"steps": 1500, "decay_steps": 0, "validate_every": 250}
    paper = cpu | {"size": 200, "instances": 8192, "rounds": 30_000}
    paper |= {"steps": 10_000, "decay_steps": 0}
    return ConfigDict(quick.to_dict() | {"quick": {}, "cpu": cpu, "paper": paper}[preset])


class Trials(NamedTuple):
    """The ruins of one instance."""

    plans: Array  # [ruins, features, plans], as the view shows them
    changes: Array  # [ruins, plans], in the score, over the heat


class Told(RuinRule):
    """Picks the plan that its parameter marks."""

    def rate(self, view: RoutingView) -> Array:
        """Scores [plans]."""
        return self.get_variable("params", "marks")


def try_ruins(config: ConfigDict, key: Array) -> Trials:
    """Anneals a new instance down to a random heat, and stays there."""
    problem = Routing(config.size)
    instance_key, heat_key, key, ruins_key = jax.random.split(key, 4)
    instance = problem.generate(instance_key)
    heat = HOTTEST * (COLDEST / HOTTEST) ** jax.random.uniform(heat_key, minval=0.2)
    anneal = functools.partial(search.improve, RuinRule(), {}, problem, instance, key)
    anneal = functools.partial(anneal, heat=(HOTTEST, heat), horizon=config.rounds)

    def try_ruin(found: search.Improvement | None, key: Array) -> tuple[search.Improvement, Trials]:
        found = anneal(ROUNDS_BETWEEN, previous=found)
        ruined = problem.ruin(instance, found.current.final_state, key)

        def score_after(marks: Array) -> Array:
            return search.improve(
                Told(), {"marks": marks}, problem, instance, key, 0, state=ruined
            ).score

        changes = jax.lax.map(score_after, jnp.eye(problem.offered)) - found.current.score
        unit = -heat * found.score / config.size
        return found, Trials(problem.observe(instance, ruined)[0].plans, changes / unit)

    return jax.lax.scan(try_ruin, anneal(config.rounds), jax.random.split(ruins_key, config.ruins))[
        1
    ]


def rewards_of(config: ConfigDict, trials: Trials) -> Trials:
    """What each plan is worth, over the instance's mean."""
    worth = jnp.clip(trials.changes, 0, 5)
    if config.reward == "move":
        worth = jnp.exp(jnp.minimum(trials.changes, 0)) * (trials.changes != 0)
    strings, length = 4 * trials.plans[:, 0], 5 * trials.plans[:, 1]
    work = 4 + strings * (length + 0.5)  # In customers put back. The 4 is for the rest of a round.
    charge = config.work_weight * work / work.mean()
    return trials._replace(changes=worth / (worth.mean() + 0.01) - charge)


def make_trials(config: ConfigDict, counts: list[int]) -> list[Trials]:
    """Sets of so many instances each, with their rewards. They are the same for every seed."""
    keys = jax.random.split(jax.random.key(runs.VALIDATION_SEED), sum(counts))
    one = functools.partial(jax.lax.map, lambda key: rewards_of(config, try_ruins(config, key)))
    mesh = jax.sharding.Mesh(jax.local_devices(), "instances")
    run = jax.jit(
        jax.shard_map(
            one,
            mesh=mesh,
            in_specs=jax.P("instances"),
            out_specs=jax.P("instances"),
            check_vma=False,
        )
    )
    blocks = np.resize(np.arange(len(keys)), (-(-len(keys) // mesh.size), mesh.size))
    trials = jax.tree.map(
        lambda *x: np.concatenate(x), *(jax.device_get(run(keys[x])) for x in blocks)
    )
    parts = np.split(np.arange(len(keys)), np.cumsum(counts)[:-1])
    return [jax.tree.map(operator.itemgetter(part), trials) for part in parts]


@dataclasses.dataclass(frozen=True)
class Choices:
    """A problem whose instance is `Trials` with rewards. Each step picks one ruin's plan."""

    def inputs(self, trials: Trials) -> tuple[None, Array]:
        return None, jnp.ones(len(trials.plans), bool)

    def max_steps(self, trials: Trials) -> int:
        return len(trials.plans)

    def reset(self, trials: Trials) -> tuple[Array, Array]:
        return jnp.int32(0), jnp.zeros(())

    def observe(self, trials: Trials, state: tuple[Array, Array]) -> tuple[RoutingView, Array]:
        zeros = jnp.zeros(trials.changes.shape[1])
        no_luck = zeros + jnp.exp(-1.0)  # Its Gumbel noise is 0, since training samples by itself.
        view = RoutingView(jnp.bool_(True), trials.plans[state[0]], no_luck, zeros)
        return view, jnp.full(len(zeros), state[0] < len(trials.plans))

    def step(
        self, trials: Trials, state: tuple[Array, Array], action: Array
    ) -> tuple[Array, Array]:
        return state[0] + 1, state[1] + trials.changes[state[0], action]

    def score(self, trials: Trials, state: tuple[Array, Array]) -> Array:
        return state[1]


def make_policy(config: ConfigDict) -> Policy:
    """One hidden layer."""
    return RuinPolicy(config.width)


def make_algorithm(config: ConfigDict, policy: Policy, rate: float | Array) -> algorithms.Algorithm:
    """REINFORCE. A choice changes no later reward, so each is judged by its own."""
    baseline = algorithms.leave_one_out_baseline()._replace(returns=lambda rewards: rewards)
    return algorithms.reinforce(
        policy,
        Choices(),
        runs.make_optimizer(config, rate),
        baseline,
        samples=config.samples,
        entropy_bonus=config.entropy_bonus,
        chunk_size=config.chunk_size or None,
    )


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the trials to the learning curve."""
    runs.check_shared(config)
    runs.check_choice(config, "reward", ("gain", "move"))
    runs.check_range(config, "work_weight entropy_bonus", 0)
    runs.check_range(config, "size", 2, 1000)
    runs.check_range(config, "instances rounds ruins width", 1)
    runs.check_range(config, "samples", 2)
    runs.make_optimizer(config)
    runs.check_folder(workdir, config, init_from)  # Before the trials, which take long.
    problem, key = Routing(config.size), jax.random.key(config.seed)
    policy = runs.training_policy(config, make_policy(config))
    first_weights = runs.first_weights(policy, problem, problem.generate(key), workdir, init_from)

    print(f"trying the ruins of {config.validation_size + config.instances} instances", flush=True)
    held_out, kept = make_trials(config, [config.validation_size, config.instances])

    runs.start_run(workdir, config, init_from)
    runs.fit_phase(
        config,
        workdir,
        functools.partial(make_algorithm, config, policy),
        first_weights,
        training.resampled_batches(kept, config.batch_size),
        key,
        training.greedy_validation(policy, Choices(), held_out),
        runs.model_saver(policy, problem),
        lambda score: f"reward {score / config.ruins:.3f}",
    )
    runs.draw_curves(config, workdir, "reward of a ruin", lambda score: score / config.ruins)
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
