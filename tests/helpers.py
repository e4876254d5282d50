"""Small models and independent measures that many tests use."""

import dataclasses
import functools
import itertools
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from jaxseq import Model, load_model
from jaxseq.decoding import given, init_params, rollout
from jaxseq.networks import PointerNetwork, Seq2SeqLSTM
from jaxseq.problems import TSP, Knapsack, Points


@functools.cache
def tiny_model(glimpses=1, logit_clip=10.0):
    policy, problem = PointerNetwork(8, glimpses, logit_clip=logit_clip), TSP(5)
    return Model(policy, init_params(policy, jax.random.key(0), problem, cities(5)), problem)


@functools.cache
def knapsack_model():
    policy, problem, key = PointerNetwork(8, glimpses=0), Knapsack(5), jax.random.key(0)
    return Model(policy, init_params(policy, key, problem, problem.generate(key)), problem)


@functools.cache
def pointing_model(problem, network="pointer"):
    baseline = Seq2SeqLSTM(problem.size + 1, 8, attention=network == "attention")
    policy = PointerNetwork(8, glimpses=0) if network == "pointer" else baseline
    params = init_params(policy, jax.random.key(0), problem, problem.example())
    return Model(policy, params, problem)


def row(batch):
    return jax.tree.map(lambda x: x[0], batch)


def brute_hull(xy):
    """Follows, from the lowest index, the edges that have every point on their left."""
    z = np.float64(xy) @ [1, 1j]
    pairs = itertools.permutations(range(len(z)), 2)
    after = {i: j for i, j in pairs if np.all(((z - z[i]) / (z[j] - z[i])).imag > -1e-12)}
    hull = [min(after)]
    while after[hull[-1]] != hull[0]:
        hull.append(after[hull[-1]])
    return hull


def brute_delaunay(xy):
    """The triples whose circle has no point inside."""
    found = []
    for triple in map(list, itertools.combinations(range(len(xy)), 3)):
        a, others = xy[triple[0]], xy[triple[1:]]
        centre = np.linalg.solve(2 * (others - a), np.sum(others**2 - a**2, axis=1))
        radii = np.hypot(*(xy - centre).T)
        if np.delete(radii, triple).min(initial=np.inf) > radii[triple[0]]:
            found.append(triple)
    return found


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


def cvrplib_text(xy, demands, capacity, depot=1):
    rows = "".join(f"{i} {demand}\n" for i, demand in enumerate(demands, 1))
    text = tsplib_text(xy).replace("TYPE : TSP", f"TYPE : CVRP\nCAPACITY : {capacity}")
    return text.replace("EOF", f"DEMAND_SECTION\n{rows}DEPOT_SECTION\n{depot}\n-1\nEOF")


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def runtime_steps(lowered):
    """The kind of each step that XLA's CPU runtime takes, such as "kernel" or "while".

    They are read from the compiled executable. A loop inside one kernel is no step of its own.
    """
    executable = lowered.compile().runtime_executable().serialize()
    return [x.decode() for x in re.findall(rb"\n[\x01-\x10](kernel|while|call)\x12", executable)]


PUBLISHED = Path(__file__).parent / "samples" / "published"


@functools.cache
def published_model(name, **fields):
    """A tiny random Transformer that transformers wrote: t5, flan, llama or qwen2."""
    model = load_model(PUBLISHED / name)
    return model._replace(problem=dataclasses.replace(model.problem, **{"max_tokens": 12} | fields))
