import jax
import jax.numpy as jnp
import numpy as np
from helpers import cities, length, with_padding
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq.problems import TSP, Points, stack_points


def walk(instance, tour):
    state = TSP().reset(instance)
    for city in tour:
        state = TSP().step(instance, state, city)
    return state


@given(st.permutations(range(6)), st.integers(0, 100))
def test_score_is_minus_the_closed_length(tour, seed):
    instance = cities(6, seed)
    state = walk(instance, tour)
    assert_allclose(-TSP().score(instance, state), length(instance.xy, tour), rtol=1e-5)
    assert_array_equal(TSP().solution(instance, state), tour)
    assert not TSP().observe(instance, state)[1].any()


def test_only_the_last_step_pays_for_the_way_back():
    square = Points(jnp.array([[0.0, 0], [3, 0], [3, 4], [0, 4]]), jnp.ones(4, bool))
    scores = [TSP().score(square, walk(square, range(k))) for k in range(5)]
    assert scores == [0, 0, -3, -7, -14]


def test_inputs_ignore_position_scale_and_padding():
    instance = cities(6)
    features, _ = TSP().inputs(instance)
    assert_allclose(np.abs(features).max(), 1, rtol=1e-6)
    moved, mask = TSP().inputs(with_padding(instance._replace(xy=instance.xy * 40 - 7), [0, 6]))
    assert_allclose(moved[mask], features, atol=1e-5)
    assert_array_equal(TSP(center=False).inputs(instance)[0], instance.xy)


def test_surroundings_agree_with_sums_over_angles():
    instance = jax.device_get(cities(300))  # In NumPy, and more than one block of them.
    features, _ = TSP(show_surroundings=True).inputs(instance)
    assert_array_equal(features[:, :2], TSP().inputs(instance)[0])
    spots = np.asarray(instance.xy, float) @ [1, 1j]
    spots *= np.sqrt(300) / np.ptp(np.asarray(instance.xy), axis=0).max()
    for city in (0, 7, 299):
        offsets, expected = np.delete(spots, city) - spots[city], []
        for reach in (0.5, 1, 2):
            weights = np.exp(-((np.abs(offsets) / reach) ** 2)) / (2 * reach)
            side, line = (weights @ np.exp(k * np.angle(offsets)) for k in (1j, 2j))
            crowd = weights.sum() - np.pi * reach / 2
            expected += [side.real, side.imag, line.real, line.imag, crowd]
        assert_allclose(features[city, 2:], expected, atol=1e-4)


def test_surroundings_ignore_position_scale_and_padding():
    instance, inputs = cities(6), jax.jit(TSP(center=False, show_surroundings=True).inputs)
    moved, mask = inputs(with_padding(instance._replace(xy=instance.xy * 40 - 7), [0, 6]))
    assert_allclose(moved[mask, 2:], inputs(instance)[0][:, 2:], atol=1e-5)


def test_the_surroundings_of_repeated_cities_have_finite_gradients():
    def total(xy):
        return TSP(show_surroundings=True).inputs(Points(xy, jnp.ones(3, bool)))[0].sum()

    value, gradient = jax.jit(jax.value_and_grad(total))(jnp.array([[0.0, 0], [0, 0], [1, 1]]))
    assert np.isfinite([value, *gradient.ravel()]).all()


def test_repeated_cities_give_finite_inputs_and_gradients():
    same = Points(jnp.ones((3, 2)), jnp.ones(3, bool))
    assert_array_equal(TSP().inputs(same)[0], 0)

    def score(xy):
        return TSP().score(same, walk(same._replace(xy=xy), range(3)))

    assert np.isfinite(jax.grad(score)(same.xy)).all()


def test_generate_draws_every_size_in_the_range():
    batch = jax.vmap(TSP(7, min_size=4).generate)(jax.random.split(jax.random.key(0), 200))
    assert set(batch.mask.sum(1).tolist()) == {4, 5, 6, 7}
    assert 0 <= batch.xy.min() < batch.xy.max() < 1


def test_stack_points_pads_to_the_largest():
    batch = stack_points([[[1, 2]], [[3, 4], [5, 6]]])
    assert_array_equal(batch.xy, [[[1, 2], [0, 0]], [[3, 4], [5, 6]]])
    assert_array_equal(batch.mask, [[True, False], [True, True]])
