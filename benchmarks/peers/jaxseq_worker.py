"""Our worker. Training is the compiled loop that `fit` runs."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import optax

from benchmarks.peers import rules
from jaxseq import algorithms, load_model, pretrained, runs
from jaxseq._support.batching import batch_mesh, default_chunk_size, map_batch
from jaxseq._support.machine import use_all_cores
from jaxseq._support.trees import rows
from jaxseq.decoding import given, init_params, rollout
from jaxseq.experiments import tsp_attention
from jaxseq.networks import AttentionModel, PointerNetwork, with_lora
from jaxseq.problems import TSP, Points, stack_points
from jaxseq.search import sample_search
from jaxseq.training import generated_batches, greedy_validation
from jaxseq.training.stepping import Stepper
from jaxseq.types import Params

SAMPLED_BATCHES = 10  # Of one instance, in one call.


def pointer_network(size: int) -> tuple[PointerNetwork, Params, TSP]:
    """The untrained model that the benchmarks of speed share."""
    key, problem = jax.random.key(0), TSP(size)
    policy = PointerNetwork(width=rules.WIDTH, glimpses=1, logit_clip=rules.LOGIT_CLIP)
    return policy, init_params(policy, key, problem, problem.generate(key)), problem


def clipped_adam(rate: float) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(1.0), optax.adam(rate))


def waited(result: object, batches: int = 1) -> int:
    jax.block_until_ready(result)
    return batches


def advance(stepper: Stepper) -> int:
    stepper.advance(steps := stepper.paced(most=1000))
    return steps


def training(size: int) -> rules.Job:
    """The pointer network, against a moving average, and two searches."""
    key, (policy, params, problem) = jax.random.key(0), pointer_network(size)
    baseline = algorithms.moving_average_baseline(rules.AVERAGE_DECAY)
    algorithm = algorithms.reinforce(policy, problem, clipped_adam(rules.POINTER_RATE), baseline)
    batches = generated_batches(problem.generate, rules.BATCH)
    state, fixed = algorithm.init(params), jax.jit(batches)(0, key)

    def tour_and_score(params: Params, instance: Points) -> tuple[jax.Array, jax.Array]:
        played = rollout(policy, params, problem, instance)
        return played.actions, played.score

    began = time.perf_counter()
    stepper = Stepper(algorithm, batches, key, state)
    stepper.compile()
    program = jax.jit(map_batch, static_argnums=(0, 3))
    decode = program.lower(tour_and_score, params, fixed, default_chunk_size()).compile()
    seconds = round(time.perf_counter() - began, 1)
    facts = {"compile_seconds": seconds, "weights": optax.tree.size(params)}

    @jax.jit
    def best_tour(params: Params, key: jax.Array) -> jax.Array:
        samples = SAMPLED_BATCHES * rules.BATCH
        return sample_search(policy, params, problem, rows(fixed, 0), key, samples).actions

    tasks = {
        "train": lambda: advance(stepper),
        "greedy": lambda: waited(decode(params, fixed)),
        "sample": lambda: waited(best_tour(params, key), SAMPLED_BATCHES),
    }
    return rules.Job(tasks, facts)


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


def attention(name: str, size: int, path: str) -> rules.Job:
    """One of the papers' methods, from the weights that RL4CO's worker wrote to `path`."""
    method, problem, theirs = rules.METHODS[name], TSP(size, center=False), np.load(path)
    shape = {key: value for key, value in method._asdict().items() if key != "batch"}
    policy = AttentionModel(**shape, logit_clip=rules.LOGIT_CLIP)
    params = from_rl4co(theirs, policy)

    def logits(cities: Points, tour: jax.Array) -> jax.Array:
        played = rollout(policy, params, problem, cities, given(tour), record=lambda x: x.scores)
        return played.recorded

    ours = jax.jit(jax.vmap(logits))(stack_points(theirs["xy"]), theirs["tours"])
    facts = {"logit_difference": float(np.abs(ours - theirs["logits"]).max())}

    adam = clipped_adam(rules.ATTENTION_RATE)
    baseline = algorithms.rollout_baseline(policy, problem, warmup_steps=0)
    options: dict[str, Any] = {}
    if name == "pomo":
        baseline = algorithms.shared_baseline()
        options = {"samples": size, "multistart": True, "chunk_size": 1}
    algorithm = algorithms.reinforce(policy, problem, adam, baseline, **options)
    batches = generated_batches(problem.generate, method.batch)
    stepper = Stepper(algorithm, batches, jax.random.key(0), jax.jit(algorithm.init)(params))
    return rules.Job({"train": lambda: advance(stepper)}, facts, method.batch)


def race(*arguments: Any) -> rules.Job:
    """`tsp_attention`'s quick network, by self-improvement. Compiling counts, but in tuning."""
    settings = rules.Race(*arguments)
    began, key = settings.clock(), jax.random.key(settings.seed)
    config, problem = tsp_attention.get_config(), TSP(rules.RACE_SIZE)
    config.update(optimizer=settings.optimizer, warmup_steps=0, decay_factor=1.0)
    policy = tsp_attention.make_policy(config)
    batches = generated_batches(problem.generate, settings.batch_size)

    def learner(rate: float) -> algorithms.Algorithm:
        optimizer = runs.make_optimizer(config, rate)
        return algorithms.self_improvement(policy, problem, optimizer, samples=settings.samples)

    @jax.jit
    def update(state: algorithms.TrainState, rate: float) -> algorithms.TrainState:
        batch_key, own = jax.random.split(jax.random.fold_in(key, state.step))
        return learner(rate).update(state, batches(state.step, batch_key), own)[0]

    state = jax.jit(
        lambda: learner(0).init(init_params(policy, key, problem, problem.generate(key)))
    )()

    def step(rate: float) -> None:
        nonlocal state
        state = jax.block_until_ready(update(state, rate))

    step(0.0)
    setup = settings.clock() - began if settings.seed else 0.0
    validate = greedy_validation(policy, problem, stack_points(settings.cities()))
    return settings.run(step, lambda: -float(validate(state.params)), setup)


def language() -> rules.Job:
    """GRPO with LoRA and a KL penalty."""
    model, key = load_model(f"hf:{rules.MODEL}"), jax.random.key(0)
    tokenizer, pairs = pretrained.Tokenizer(model), [(text, "") for text in rules.PROMPTS]
    short: Any = dataclasses.replace(model.problem, max_tokens=rules.OUTPUT_TOKENS)  # type: ignore[type-var]
    problem = pretrained.with_reward(short, tokenizer, pairs, lambda _, x, __: rules.spaces(x))
    policy, params = with_lora(model.policy, model.params, key, rules.RANK)  # type: ignore[arg-type]

    def grpo(policy: Any) -> algorithms.Algorithm:
        options: Any = {"samples": rules.SAMPLES, "epochs": 1, "kl_weight": rules.KL_WEIGHT}
        return algorithms.grpo(policy, problem, clipped_adam(rules.ADAPTER_RATE), **options)

    algorithm, batch = algorithms.with_frozen(grpo, policy, model.params), tokenizer.stack(pairs)
    state = algorithm.init({"lora": params["lora"]})
    stepper, facts = Stepper(algorithm, lambda *_: batch, key, state), np.sum(batch.tokens >= 0, 1)
    tasks = {"train": lambda: advance(stepper)}
    return rules.Job(tasks, {"prompt_tokens": facts.tolist()}, len(pairs) * rules.SAMPLES)


if __name__ == "__main__":
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        rules.serve([training, attention, race, language], ["jaxseq", "jax"])
