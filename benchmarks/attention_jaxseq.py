"""jaxseq's side of `attention_rate.py`: the loop that `fit` runs, from RL4CO's weights."""

import sys
from collections.abc import Mapping

import jax
import numpy as np
import optax
import turns
from attention_settings import LEARNING_RATE, METHODS

from jaxseq import algorithms
from jaxseq._support.batching import batch_mesh
from jaxseq._support.console import use_all_cores
from jaxseq.decoding import given, rollout
from jaxseq.networks import AttentionModel
from jaxseq.problems import TSP, Points, stack_points
from jaxseq.training import generated_batches
from jaxseq.training.stepping import Stepper
from jaxseq.types import Params


def from_rl4co(theirs: Mapping[str, np.ndarray], policy: AttentionModel) -> Params:
    """Its `state_dict` as our weights."""

    def dense(name: str) -> Params:
        return {"kernel": theirs[f"{name}.weight"].T, "bias": theirs[f"{name}.bias"]}

    context = theirs["decoder.context_embedding.project_context.weight"]
    inputs = theirs["decoder.project_node_embeddings.weight"].T
    encoder: Params = {
        "rows_0": np.float32(1),
        "embed": dense("encoder.init_embedding.init_embed"),
        "project": {"kernel": np.hstack([*np.split(context.T, 2), inputs])},
        "placeholder": (context @ theirs["decoder.context_embedding.W_placeholder"])[None],
        "output": {"kernel": theirs["decoder.pointer.project_out.weight"]},
    }
    if policy.graph_context:
        encoder["graph"] = {"kernel": theirs["decoder.project_fixed_context.weight"].T}
    statistics: Params = {}
    for number in range(policy.layers):
        source, name = f"encoder.net.layers.{number}", f"layer_{number}"
        parts = {"attention": "0.module.Wqkv", "read": "0.module.out_proj"}
        parts |= {"hidden": "2.module.lins.0", "output": "2.module.lins.1"}
        encoder[name] = {ours: dense(f"{source}.{part}") for ours, part in parts.items()}
        for ours, place in {"first_norm": 1, "second_norm": 3}.items():
            norm = f"{source}.{place}.normalizer"
            encoder[name][ours] = {
                "scale": theirs[f"{norm}.weight"],
                "bias": theirs[f"{norm}.bias"],
            }
            if policy.normalisation == "batch":
                kept = {x: theirs[f"{norm}.running_{x}"] for x in ("mean", "var")}
                statistics.setdefault(name, {})[ours] = kept
    return {"encoder": encoder} | ({"batch_stats": {"encoder": statistics}} if statistics else {})


def main(name: str, size: int, path: str) -> None:
    """Compares the logits, and answers the driver."""
    method, problem, theirs = METHODS[name], TSP(size, center=False), np.load(path)
    policy = AttentionModel(
        layers=method.layers,
        normalisation=method.normalisation,
        graph_context=method.graph_context,
        logit_clip=turns.LOGIT_CLIP,
    )
    params = from_rl4co(theirs, policy)

    def logits(cities: Points, tour: jax.Array) -> jax.Array:
        return rollout(
            policy, params, problem, cities, given(tour), record=lambda x: x.scores
        ).recorded

    ours = jax.jit(jax.vmap(logits))(stack_points(theirs["xy"]), theirs["tours"])
    facts = {"logit_difference": float(np.abs(ours - theirs["logits"]).max())}

    adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(LEARNING_RATE))
    if name == "pomo":
        baseline = algorithms.shared_baseline()
        algorithm = algorithms.reinforce(
            policy, problem, adam, baseline, samples=size, multistart=True, chunk_size=1
        )
    else:
        baseline = algorithms.rollout_baseline(policy, problem, warmup_steps=0)
        algorithm = algorithms.reinforce(policy, problem, adam, baseline)
    batches = generated_batches(problem.generate, method.batch)
    stepper = Stepper(algorithm, batches, jax.random.key(0), jax.jit(algorithm.init)(params))

    def train() -> int:
        stepper.advance(steps := stepper.paced(most=1000))
        return steps

    turns.serve({"train": train}, ["jaxseq", "jax"], facts, method.batch)


if __name__ == "__main__":
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
