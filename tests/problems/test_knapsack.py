import itertools
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import knapsack_model, row
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from jaxseq.decoding import rollout
from jaxseq.problems import Knapsack, stack_items

PROBLEM = Knapsack()


@jax.jit
def pack_in_order(items):
    def add(state, item):
        fits = PROBLEM.observe(items, state)[1][item]
        stepped = PROBLEM.step(items, state, item)
        return jax.tree.map(lambda new, old: jnp.where(fits, new, old), stepped, state), None

    return jax.lax.scan(add, PROBLEM.reset(items), jnp.arange(len(items.mask)))[0]


@given(
    st.lists(st.integers(0, 2**70), min_size=5, max_size=5),
    st.sampled_from([1, 2**20, 2**39, 2**69]),
    st.integers(0, 5),
    st.integers(-1, 1),
)
def test_what_fits_is_decided_to_the_last_unit(weights, divisor, count, miss):
    weights = [weight // divisor for weight in weights]
    spare = capacity = max(sum(weights[:count]) + miss, 0)
    expected = []
    for weight in weights:
        expected.append(weight <= spare)
        spare -= weight * expected[-1]
    # The second instance gives the batch three digits, however few the first one needs.
    batch = stack_items([(weights, [1] * 5, capacity), ([1], [1], 2**80)])
    state = pack_in_order(row(batch))
    assert state.packed.tolist() == expected
    assert state.value == sum(expected)


def test_floats_count_as_the_decimals_that_they_print_as():
    items = row(stack_items([([0.1, 0.2, 1e-30], [1, 1, 1], 0.3)]))
    assert pack_in_order(items).packed.tolist() == [True, True, False]


def test_units_padding_and_items_that_cannot_fit_change_nothing():
    weights, values = [3, 1, 4, 0, 5, 2], np.array([2, 7, 1, 8, 0, 8])
    batch = stack_items(
        [
            (weights, values, 8),
            ([w * 10**12 for w in weights], values / 1000, 8 * 10**12),
            ([*(Fraction(w, 7) for w in weights), 10**30], [*values, 99], Fraction(8, 7)),
        ]
    )
    model = knapsack_model()
    played = jax.jit(jax.vmap(lambda items: rollout(*model, items)))(batch)
    assert np.all(played.actions == played.actions[0])
    assert_allclose(played.log_probs[1:], played.log_probs[:2], atol=1e-4)
    packed = [int(item) for item in played.actions[0] if item >= 0]
    assert played.score[0] == values[packed].sum()
    spare = 8 - sum(weights[item] for item in packed)
    assert 0 <= spare < min(w for item, w in enumerate(weights) if item not in packed)


def test_inputs_and_views_stay_finite_at_the_edges():
    edges = itertools.product([[0, 0], [0, 3], [3, 3]], [[0, 0], [0, 1]], [0, 1, 99])
    batch = stack_items(list(edges))

    def seen(items):
        return PROBLEM.inputs(items)[0], PROBLEM.observe(items, PROBLEM.reset(items))[0]

    assert all(np.abs(x).max() <= 1.001 for x in jax.jit(jax.vmap(seen))(batch))


@pytest.mark.parametrize(("size", "capacity"), [(50, 12.5), (100, 25), (200, 25)])
def test_generated_instances_are_the_papers(size, capacity):
    keys = jax.random.split(jax.random.key(0), 100)
    items = jax.jit(jax.vmap(Knapsack(size).generate))(keys)
    weights = np.asarray(items.weights)[..., 0] / np.asarray(items.capacity) * capacity
    for numbers in (weights, items.values):
        assert_allclose(np.quantile(numbers, [0, 0.25, 0.5, 1]), [0, 0.25, 0.5, 1], atol=0.02)
