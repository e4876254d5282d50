import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxseq._support.batching import batch_mesh, map_batch, mean_gradient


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
