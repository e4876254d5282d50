import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import cities, tiny_model
from numpy.testing import assert_allclose

from jaxseq._support.batching import batch_mesh, map_batch, mean_gradient
from jaxseq.search import active_search


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("size", "chunk_size"), [(1, None), (8, 2), (7, 3), (3, 100)])
def test_any_division_of_the_batch_gives_the_plain_result(size, chunk_size, shared):
    def loss(w, x):
        return (w * x - 1) ** 2, 2 * x

    @jax.jit
    def both(w, xs):
        return mean_gradient(loss, w, xs, chunk_size), map_batch(jnp.add, w, xs, chunk_size)

    xs = np.arange(1.0, size + 1)
    with jax.set_mesh(batch_mesh() if shared else None):
        (gradient, doubled), sums = both(3.0, xs)
    assert_allclose(gradient, np.mean(2 * xs * (3 * xs - 1)), rtol=1e-6)
    assert_allclose(doubled, 2 * xs)
    assert_allclose(sums, 3 + xs)


def test_active_search_takes_an_instance_that_lies_on_the_mesh():
    policy, params, problem = tiny_model()

    def best(instance):
        given = policy, params, problem, instance, jax.random.key(0), 4, optax.sgd(0.1)
        return active_search(*given, batch_size=4)[0].actions

    with jax.set_mesh(batch_mesh()):
        assert jax.jit(best).eval_shape(jax.device_put(cities(5), jax.P())).shape == (5,)
