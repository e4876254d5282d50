"""Small models and independent measures that many tests use."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np

from jaxseq import Model
from jaxseq.decoding import given, init_params, rollout
from jaxseq.networks import PointerNetwork
from jaxseq.problems import TSP, Points


@functools.cache
def tiny_model(glimpses=1, logit_clip=10.0):
    policy, problem = PointerNetwork(8, glimpses, logit_clip=logit_clip), TSP(5)
    return Model(policy, init_params(policy, jax.random.key(0), problem, cities(5)), problem)


def cities(n, seed=0):
    xy = np.random.default_rng(seed).random((n, 2), np.float32)
    return Points(jnp.asarray(xy), jnp.ones(n, bool))


def with_padding(instance, slots, junk=np.nan):
    """Inserts padding before each of the given cities."""
    xy = np.insert(np.asarray(instance.xy), slots, junk, axis=0)
    return Points(jnp.asarray(xy), jnp.asarray(np.insert(np.asarray(instance.mask), slots, False)))


def length(xy, tour):
    path = np.asarray(xy, np.float64)[np.asarray(tour)]
    return sum(np.hypot(*(a - b)) for a, b in zip(path, np.roll(path, -1, axis=0), strict=True))


def all_tours(n):
    return jnp.array(list(itertools.permutations(range(n))))


def replay(model, instance, tours, **options):
    """Scores each of many tours of one instance."""
    return jax.jit(jax.vmap(lambda tour: rollout(*model, instance, given(tour), **options)))(tours)


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def tsplib_text(xy, rule="EUC_2D", first=1):
    rows = "".join(f"{i} {x} {y}\n" for i, (x, y) in enumerate(xy, first))
    return (
        f"NAME : made\nTYPE : TSP\nDIMENSION : {len(xy)}\nEDGE_WEIGHT_TYPE : {rule}\n"
        f"NODE_COORD_SECTION\n{rows}EOF\n"
    )


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
