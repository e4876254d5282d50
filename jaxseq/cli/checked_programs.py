"""The programs in which the papers' experiments spend their time, at the papers' sizes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from jaxseq import algorithms, networks, problems, search
from jaxseq._support.batching import default_chunk_size, map_batch
from jaxseq.decoding import Trajectory, beam_search, init_params, rollout
from jaxseq.models.saving import load_model
from jaxseq.types import Metrics, PyTree

_CITIES, _SYMBOLS, _LETTERS, _BEAM = 50, 44, 10, 10


class HotPath(NamedTuple):
    """A program that gives a few figures.

    Attributes:
        function: maps the arguments to those figures, and to the rest of its work.
        arguments: makes them.
        size: how many of the `unit` one call handles.
    """

    function: Callable[..., tuple[Metrics, PyTree]]
    arguments: Callable[[], tuple]
    size: int
    unit: str


def _cities(count: int) -> problems.Points:
    return jax.vmap(problems.TSP(_CITIES).generate)(jax.random.split(jax.random.key(1), count))


def _lines(count: int) -> problems.TextPair:
    clean = jax.random.randint(jax.random.key(1), (count, _LETTERS), 2, _SYMBOLS)
    return problems.corrupt(jax.random.key(2), problems.TextPair(clean, clean), 0.3, _SYMBOLS)


def _training(
    make: Callable[[jax.Array, PyTree], algorithms.Algorithm],
    policy: networks.Policy,
    problem: problems.Problem,
    batch: Callable[[int], PyTree],
    count: int,
) -> HotPath:
    def made(instances: PyTree) -> tuple[algorithms.Algorithm, PyTree]:
        example = jax.tree.map(lambda x: x[0], instances)
        return make(jax.random.key(0), example), example

    def arguments() -> tuple:
        algorithm, example = made(instances := batch(count))
        return algorithm.init(init_params(policy, jax.random.key(0), problem, example)), instances

    def step(state: algorithms.TrainState, instances: PyTree) -> tuple[Metrics, PyTree]:
        state, metrics = made(instances)[0].update(state, instances, jax.random.key(3))
        metrics.pop("explained_variance", None)  # At first it is 0, but for noise.
        return metrics, state

    return HotPath(step, arguments, count, "instances")


def training_paths() -> dict[str, HotPath]:
    """A step of each kind of training."""
    tours, adam = problems.TSP(_CITIES), optax.adam(1e-3)
    text = problems.Text(_SYMBOLS, cut=3)
    pointer, pomo = (
        networks.PointerNetwork(logit_clip=10.0),
        networks.AttentionModel(logit_clip=10.0),
    )
    pomo = pomo.clone(layers=6, normalisation="instance", graph_context=False)
    gru = networks.Seq2SeqGRU(input_size=_SYMBOLS, output_size=_SYMBOLS, width=100)

    def with_critic(key: jax.Array, example: PyTree) -> algorithms.Algorithm:
        baseline = algorithms.critic_baseline(networks.Critic(), adam, key, tours.inputs(example))
        return algorithms.reinforce(pointer, tours, adam, baseline)

    def from_every_city(*_: PyTree) -> algorithms.Algorithm:
        baseline = algorithms.shared_baseline()
        return algorithms.reinforce(pomo, tours, adam, baseline, samples=_CITIES, multistart=True)

    def with_q_critic(key: jax.Array, example: PyTree) -> algorithms.Algorithm:
        critic = algorithms.QCritic(gru, actor_states=True)
        weights = critic.init(key, gru, text, example)
        return algorithms.q_actor_critic(gru, text, adam, critic, weights, adam)

    return {
        "pointer network, training": _training(with_critic, pointer, tours, _cities, 128),
        "POMO, training": _training(from_every_city, pomo, tours, _cities, 64),
        "Q critic, training": _training(with_q_critic, gru, text, _lines, 32),
    }


def search_path(
    model: str, find: Callable[..., Trajectory], count: int, episodes: int, shared: bool = True
) -> HotPath:
    """`find(policy, params, problem, instance)` on tours, each of which takes so many episodes.

    With `shared`, the devices share the instances. Otherwise `find` shares out one's episodes.
    """
    policy, params, problem = load_model(model)

    def run(params: PyTree, instances: PyTree) -> tuple[Metrics, PyTree]:
        def solve(params: PyTree, instance: PyTree) -> PyTree:
            found = find(policy, params, problem, instance)
            return found.score, found.actions

        if shared:
            scores, actions = map_batch(solve, params, instances, default_chunk_size(episodes))
        else:
            scores, actions = jax.lax.map(functools.partial(solve, params), instances)
        return {"score": jnp.mean(scores)}, actions

    return HotPath(run, lambda: (params, _cities(count)), count * episodes, "tours")


def search_paths() -> dict[str, HotPath]:
    """The searches of the papers, by a shipped pointer network."""

    sampled = functools.partial(
        search.sample_search, key=jax.random.key(0), samples=1280, batch_size=1280
    )
    beam = functools.partial(beam_search, width=_BEAM)
    return {
        "greedy search": search_path("tsp_pointer", rollout, 1024, 1),
        "beam search": search_path("tsp_pointer", beam, 128, _BEAM),
        "sampling": search_path("tsp_pointer", sampled, 1, 1280, shared=False),
    }
