import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxseq import InputError
from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.training import Buckets, fit, generated_batches, host_batches, stacked_batches

KEY, DATA = jax.random.key(0), np.arange(40.0).reshape(10, 4)


def total(batches, steps=5, **options):
    """The sum of all that `fit` fed to the update."""

    def update(state, batch, key):
        return state._replace(step=state.step + 1, params=state.params + batch.sum()), {}

    state = TrainState(jnp.int32(0), jnp.zeros(()), ())
    return fit(
        Algorithm(None, update), state, batches, steps, KEY, progress=False, **options
    ).params


def host_loaders():
    rng, rows, once = np.random.default_rng(0), itertools.cycle(DATA), iter(DATA[:1])
    mostly_one = itertools.cycle([DATA[0]] * 5 + [DATA[1]])

    def drawing(step, key):
        return rng.random(4)

    def generator(step, key):
        yield from DATA

    return {
        "draws": drawing,
        "draws a number": lambda step, key: jnp.full(4, rng.random()),
        "draws, then uses the key": lambda step, key: jax.random.permutation(key, rng.random(4)),
        "draws in generate": generated_batches(lambda key: jnp.asarray(rng.random(2)), 4),
        "draws in a bucket": Buckets((lambda step, key: DATA[0], drawing), jnp.ones(2) / 2),
        "draws in a sweep": stacked_batches(drawing, 2),
        "next": lambda step, key: next(rows),
        "next, seldom another": lambda step, key: next(mostly_one),
        "next, of one": lambda step, key: next(once),
        "indexes by step": lambda step, key: DATA[step],
        "seeds by step": lambda step, key: np.random.default_rng(int(step)).random(4),
        "an iterator": iter(DATA),
        "a generator": generator(0, 0),
        "a generator function": generator,
        "a list": list(DATA),
    }


@pytest.mark.parametrize("kind", host_loaders())
def test_a_loader_on_the_host_is_refused_before_anything_is_written(kind, tmp_path):
    with pytest.raises(InputError, match="host_batches"):
        total(host_loaders()[kind], workdir=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_batch_that_is_meant_to_be_constant_trains_with_a_remark(caplog):
    assert total(lambda step, key: DATA[1].copy()) == 5 * DATA[1].sum()
    assert "the same batch" in caplog.text
    caplog.clear()
    own = jax.random.key(1)
    assert total(lambda step, key: jax.random.permutation(own, jnp.asarray(DATA)[step])) == 190
    assert not caplog.text


def test_host_batches_feeds_every_step_its_own_and_resumes(tmp_path):
    asked = []
    batches = host_batches(lambda step: asked.append(step) or DATA[step])
    assert total(batches, 3, workdir=tmp_path) == DATA[:3].sum()
    assert total(batches, 7, workdir=tmp_path) == DATA[:7].sum()
    assert asked == [0, *range(7)]


@pytest.mark.parametrize(
    ("bad", "cause"), [(lambda: 1 / 0, "ZeroDivision"), (list, r"\(0,\) came")]
)
def test_a_loader_that_fails_leaves_a_checkpoint_from_before(tmp_path, bad, cause):
    batches = host_batches(lambda step: DATA[step] if step < 3 else bad())
    with pytest.raises(InputError, match=f"the loader raised .*{cause}.*; step 3 is saved"):
        total(batches, workdir=tmp_path, log_every=3)
    assert total(host_batches(DATA.__getitem__), workdir=tmp_path) == DATA[:5].sum()
