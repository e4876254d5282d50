"""Features that are a pytree, dropout, batch norm and NNX, in every algorithm and search."""

import dataclasses
import os
import re
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import cities, flat
from numpy.testing import assert_allclose, assert_array_equal

import jaxseq
from jaxseq import algorithms, networks, search, training
from jaxseq._support.batching import batch_mesh
from jaxseq._support.trees import rows, stack
from jaxseq.decoding import given, init_params, rollout
from jaxseq.problems import TSP, Points

KEY = jax.random.key(0)
BATCH = stack([cities(4, seed) for seed in range(6)])
EDGES = np.linalg.norm(BATCH.xy[:, :, None] - BATCH.xy[:, None], axis=-1)


@dataclasses.dataclass(frozen=True)
class Graph(TSP):
    score_reads_answer = False

    def inputs(self, instance):
        edges = jnp.linalg.norm(instance.xy[:, None] - instance.xy, axis=-1)
        return {"nodes": instance.xy, "edges": edges, "unit": jnp.ones(())}, instance.mask

    def targets(self, instance):
        return jnp.arange(len(instance.mask))


class Edges(networks.Policy):
    rate: float = 0.2
    axis_name: str | None = None

    def setup(self):
        self.norm = nn.BatchNorm(momentum=0.5, axis_name=self.axis_name)
        self.row_norm = nn.BatchNorm(momentum=0.5)
        self.dropout, self.out = nn.Dropout(self.rate), nn.Dense(1)

    def encode(self, features, mask):
        edges = self.norm(features["edges"][..., None], not self.is_training())
        return (edges, features["nodes"]), jnp.zeros(1)

    def step(self, memory, carry, previous_action, view, allowed):
        nodes = self.row_norm(memory[1], not self.is_training())
        seen = jnp.concatenate([memory[0][previous_action], nodes], axis=1)
        return self.out(self.dropout(seen, deterministic=not self.is_training()))[:, 0], carry


class MeanEdge(nn.Module):
    @nn.compact
    def __call__(self, features, mask):
        return nn.Dense(1)(features["edges"].mean()[None])[0]


PROBLEM = Graph(4)
DECAYING = optax.adamw(0.1, weight_decay=1.0)


def make_algorithm(kind, policy, optimizer=DECAYING, **options):
    if kind == "supervised":
        return algorithms.supervised(policy, PROBLEM, optimizer, **options)
    if kind == "q":
        critic = algorithms.QCritic(Edges())
        weights = critic.init(KEY, policy, PROBLEM, cities(4))
        return algorithms.q_actor_critic(policy, PROBLEM, optimizer, critic, weights, optimizer)
    baseline = algorithms.critic_baseline(MeanEdge(), optimizer, KEY, PROBLEM.inputs(cities(4)))
    return algorithms.reinforce(policy, PROBLEM, optimizer, baseline, samples=2, **options)


def updated(kind, policy, **options):
    algorithm = make_algorithm(kind, policy, **options)
    state = algorithm.init(init_params(policy, KEY, PROBLEM, cities(4)))
    return jax.jit(algorithm.update)(state, BATCH, KEY)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["supervised", "reinforce", "q"])
def test_the_statistics_follow_the_data_and_not_the_optimiser_and_dropout_is_on(kind):
    state, metrics = updated(kind, Edges())
    edges, nodes = (state.params["batch_stats"][name] for name in ("norm", "row_norm"))
    assert_allclose(edges["mean"], EDGES.mean() / 2, rtol=1e-5)
    assert_allclose(edges["var"], (1 + EDGES.var((1, 2)).mean()) / 2, rtol=1e-5)
    assert_allclose(nodes["mean"], BATCH.xy.mean((0, 1)) / 2, rtol=1e-5)
    assert metrics["gradient_norm"] != updated(kind, Edges(rate=0.0))[1]["gradient_norm"]


@pytest.mark.slow
def test_a_named_axis_pools_a_chunk_and_without_one_chunks_and_devices_change_nothing():
    state, _ = updated("supervised", Edges(axis_name="instances"), chunk_size=6)
    assert_allclose(state.params["batch_stats"]["norm"]["var"], (1 + EDGES.var()) / 2, rtol=1e-5)
    whole = updated("reinforce", Edges(), optimizer=optax.sgd(1.0))
    with jax.set_mesh(batch_mesh()):
        divided = updated("reinforce", Edges(), optimizer=optax.sgd(1.0), chunk_size=2)
    assert_allclose(flat(divided), flat(whole), atol=1e-4)


def test_each_step_drops_its_own_units_and_a_search_drops_none():
    class Ones(Edges):
        def step(self, memory, carry, previous_action, view, allowed):
            return jnp.zeros(4), self.dropout(jnp.ones(1000), deterministic=not self.is_training())

        def encode(self, features, mask):
            return None, jnp.ones(1000)

    model = Ones(remat=True), {}, PROBLEM, cities(4)
    carries = rollout(*model, record=lambda step: step.carry, dropout_key=KEY).recorded
    assert len(np.unique(carries, axis=0)) == 4
    assert_allclose(np.mean(carries == 0), 0.2, atol=0.03)
    assert np.all(rollout(*model, record=lambda step: step.carry).recorded == 1)


@pytest.mark.slow
def test_shuffling_moves_both_ends_of_an_edge_and_active_search_keeps_the_statistics():
    policy, instance, order = Edges(), cities(4), jnp.array([3, 0, 1, 2])
    params, tour = init_params(policy, KEY, PROBLEM, instance), jnp.array([2, 0, 1, 3])
    jaxseq.check_problem(PROBLEM)
    moved = rollout(policy, params, PROBLEM, Points(instance.xy[order], instance.mask), given(tour))
    shown = rollout(networks.Shuffled(policy, order), params, PROBLEM, instance, given(order[tour]))
    assert_allclose(shown.log_probs, moved.log_probs, atol=1e-6)

    rounds = search.active.active_rounds(
        policy.clone(bfloat16=True), PROBLEM, 4, 1.0, None, DECAYING
    )
    start = jax.jit(rounds.begin)(params, instance, KEY)
    after = jax.jit(rounds.advance)(start, params, instance, KEY, 4).carry[0]
    assert_array_equal(flat(after["batch_stats"]), flat(params["batch_stats"]))
    assert np.all(after["out"]["kernel"] != params["out"]["kernel"])


@pytest.mark.slow
def test_a_sweep_resumes_with_each_models_own_statistics(tmp_path):
    policy = Edges()
    algorithm = algorithms.sweep(
        lambda r: make_algorithm("supervised", policy, optax.sgd(r)), [0, 1]
    )
    keys = jax.random.split(KEY)
    state = algorithm.init(jax.vmap(lambda key: init_params(policy, key, PROBLEM, cities(4)))(keys))
    batches = training.stacked_batches(training.generated_batches(PROBLEM.generate, 2), 2)

    def fit(steps, workdir):
        return training.fit(algorithm, state, batches, steps, KEY, workdir=workdir, progress=False)

    fit(2, tmp_path)
    resumed = fit(4, tmp_path)
    assert_array_equal(flat(resumed), flat(fit(4, None)))
    first, second = (flat(rows(resumed.params["batch_stats"], k)) for k in range(2))
    assert np.all(first != second)


def test_the_manuals_nnx_module_trains_saves_and_loads(tmp_path):
    if not os.environ.get("JAXSEQ_REQUIRE_NNX"):  # CI sets it where the manual says NNX works.
        reason = "this release of Flax cannot import NNX with this release of jax"
        pytest.importorskip("flax.nnx", reason=reason, exc_type=ImportError)
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    exec(
        re.search(r"```text\n(from flax import nnx.*?)```", page, re.DOTALL)[1],
        names := {"__name__": "manual"},
    )
    policy, problem, baseline = names["Bridged"](), Graph(8), algorithms.leave_one_out_baseline()
    algorithm = algorithms.reinforce(policy, problem, optax.adam(0.03), baseline, samples=4)
    first, log = init_params(policy, KEY, problem, cities(8)), []
    batches = training.generated_batches(problem.generate, 8)
    params = training.fit(
        algorithm, algorithm.init(first), batches, 100, KEY,
        progress=False, log_every=10, on_metrics=log.append,
    ).params  # fmt: skip
    assert log[-1]["score"] > log[0]["score"] + 0.4
    assert np.all(flat(params["batch_stats"]) != flat(first["batch_stats"]))

    jaxseq.save_model(tmp_path, jaxseq.Model(policy, params, problem))
    loaded = jaxseq.load_model(tmp_path, policy=policy, problem=problem)
    assert_array_equal(flat(loaded.params), flat(params))
    assert_array_equal(
        rollout(*loaded, cities(8)).log_probs, rollout(policy, params, problem, cities(8)).log_probs
    )


def test_a_pointer_network_says_why_it_cannot_read_a_row_for_each_node():
    class Rows(TSP):
        def observe(self, instance, state):
            return instance.xy, instance.mask

    with pytest.raises(ValueError, match=r"shape \[d\], not \[4, 2\]; for a row for each"):
        init_params(networks.PointerNetwork(4), KEY, Rows(), cities(4))
