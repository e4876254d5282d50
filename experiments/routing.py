"""A small network learns which part of a set of routes to ruin, and in which order to rebuild it.

    python routing.py --preset cpu

The plain rule anneals generated instances. On the way, every plan that a ruin offers is tried, and
what it gained is kept. REINFORCE then learns to pick the plans that gain most. None of the papers
has this problem, so `paper` is only a longer run.

Keep the defaults of `reward` and `work_weight`: the others favour small changes that the next round
undoes. For the same reason the policy does not choose where to ruin.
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
from jaxseq.runs import Key

HOTTEST, COLDEST, ROUNDS_BETWEEN = 1.0, 0.02, 10

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    size=Key((50, 100, 200), "places in an instance", 2, 1000),
    instances=Key((128, 512, 8192), "to train on", 1),
    rounds=Key((2000, 8000, 30_000), "of annealing, before an instance's ruins are tried", 1),
    ruins=Key((256, 512, 512), "to try in each instance", 1),
    reward=Key("gain", "or any move that annealing would accept", choices=("gain", "move")),
    work_weight=Key(0.0, "at 1, a plan has to earn the mean reward for its work", 0),
    width=Key(16, "the network's hidden units", 1),
    samples=Key(8, "choices for each ruin", 2),
    entropy_bonus=Key(0.1, "the weight of their entropy", 0),
    data=None,
    steps=(500, 1500, 10_000),
    batch_size=16,
    max_gradient_norm=1000.0,
    validate_every=(100, 250, 250),
    validation_size=(16, 32, 32),
)


class Trials(NamedTuple):
    """The ruins of one instance."""

    plans: Array  # [ruins, features, plans], as the view shows them
    changes: Array  # [ruins, plans], in the score, over the heat


class MarkedPlan(RuinRule):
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
                MarkedPlan(), {"marks": marks}, problem, instance, key, 0, state=ruined
            ).score

        changes = jax.lax.map(score_after, jnp.eye(problem.offered)) - found.current.score
        unit = -heat * found.score / config.size
        return found, Trials(problem.observe(instance, ruined)[0].plans, changes / unit)

    keys = jax.random.split(ruins_key, config.ruins)
    return jax.lax.scan(try_ruin, anneal(config.rounds), keys)[1]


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
    dealt = jax.P("instances")
    run = jax.jit(jax.shard_map(one, mesh=mesh, in_specs=dealt, out_specs=dealt, check_vma=False))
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


def make_algorithm(
    config: ConfigDict, policy: Policy, _: Routing, rate: float
) -> algorithms.Algorithm:
    """REINFORCE. A choice changes no later reward, so each is judged by its own."""
    baseline = algorithms.leave_one_out_baseline()._replace(returns=lambda rewards: rewards)
    optimizer, options = runs.make_optimizer(config, rate), runs.sampling_options(config)
    return algorithms.reinforce(policy, Choices(), optimizer, baseline, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the trials to the learning curve."""
    problem, policy = Routing(config.size), make_policy(config)
    run = runs.Run(
        config, workdir, init_from, problem, policy, "reward of a ruin", 1 / config.ruins
    )
    print(f"trying the ruins of {config.validation_size + config.instances} instances", flush=True)
    held_out, kept = make_trials(config, [config.validation_size, config.instances])
    validate = training.greedy_validation(run.policy, Choices(), held_out)
    run.fit(make_algorithm, training.resampled_batches(kept, config.batch_size), validate)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
