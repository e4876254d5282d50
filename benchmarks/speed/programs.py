"""Times compiled programs, in this process."""

import functools
import statistics
from collections.abc import Callable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from benchmarks.peers import rules
from benchmarks.peers.harness import in_turns
from benchmarks.peers.jaxseq_worker import pointer_network, waited
from benchmarks.records import Record
from benchmarks.speed import profiles
from jaxseq import algorithms, load_model
from jaxseq._support.batching import AXIS, batch_mesh, default_chunk_size, map_batch
from jaxseq._support.trees import rows
from jaxseq.decoding import beam_search, init_params, rollout, sample
from jaxseq.experiments import spelling, translation
from jaxseq.files import Cities
from jaxseq.metrics import BleuScore, EditScore, prefix_scores
from jaxseq.problems import Text, TextPair, stack_segments
from jaxseq.runs.text_phases import make_critic
from jaxseq.search import sample_search
from jaxseq.tasks.tours.first_tours import PIECE, first_tours
from jaxseq.tasks.tours.rebuilding import shorter_tours
from jaxseq.types import PyTree

SIZE, DECODED, MATRIX = 50, 32, 1024
# name: the script, its preset, the size of both vocabularies, and the length of every text
TEXTS = {
    "spelling, paper, L = 10": (spelling, "paper", 44, 10),
    "spelling, paper, L = 30": (spelling, "paper", 44, 30),
    "spelling, cpu, L = 10": (spelling, "cpu", 44, 10),
    "translation, paper": (translation, "paper", 4500, 15),
    "translation, cpu": (translation, "cpu", 4500, 15),
}
Task = Callable[[], object]
Program = tuple[Callable[..., PyTree], tuple]  # A function and its arguments.


def milliseconds(tasks: Mapping[str, Task], rounds: int, seconds: float) -> dict[str, float]:
    """Each task's median time. They take turns of at least `seconds`, after a round of warm-up."""

    def turn(task: Task) -> float:
        return 1000 / rules.per_second(lambda: waited(task()), seconds)

    times = in_turns({name: functools.partial(turn, x) for name, x in tasks.items()}, 1 + rounds)
    return {name: round(statistics.median(each[1:]), 3) for name, each in times.items()}


def jitted(program: Program) -> Task:
    return functools.partial(jax.jit(program[0]), *program[1])


def decoding(width: int) -> Program:
    """Beam search on a batch of tours, or greedy search if the width is 0."""
    policy, params, problem = pointer_network(SIZE)
    batch = jax.vmap(problem.generate)(jax.random.split(jax.random.key(0), DECODED))

    def search(params: PyTree, instance: PyTree) -> jax.Array:
        if not width:
            return rollout(policy, params, problem, instance).actions
        return beam_search(policy, params, problem, instance, width).actions

    chunk_size = default_chunk_size(width or 1)
    return functools.partial(map_batch, search, chunk_size=chunk_size), (params, batch)


def beam_width(widths: Sequence[int] = (1, 4, 16, 64, 256), rounds: int = 5) -> Record:
    """Beam search at growing widths, beside greedy decoding."""
    with jax.set_mesh(batch_mesh()):
        tasks = {f"beam {x}" if x else "greedy": jitted(decoding(x)) for x in (0, *widths)}
        times = milliseconds(tasks, rounds, seconds=0)
    return {"milliseconds_per_instance": {name: round(x / DECODED, 2) for name, x in times.items()}}


def random_texts(case: str) -> tuple[ConfigDict, Text, TextPair]:
    """The config, the problem and a batch of one of `TEXTS`."""
    script, preset, size, length = TEXTS[case]
    config = script.get_config(preset)
    texts = np.random.default_rng(0).integers(1, size, (2, config.batch_size, length))
    problem = Text(size, EditScore() if script is spelling else BleuScore(), cut=3)
    return config, problem, jax.device_put(TextPair(*texts))


def text_update(case: str, name: str) -> Program:
    """The update of the last phase, with its optimisers and delayed copies."""
    config, problem, batch = random_texts(case)
    key, size, config.algorithm = jax.random.key(0), problem.vocabulary_size, name
    actor, critic = spelling.make_policy(config, size, size), make_critic(config, size)
    example = problem.example()
    judge = (critic, critic.init(key, actor, problem, example)) if "critic" in name else None
    algorithm = spelling.make_algorithm(config, actor, problem, config.learning_rate, judge)
    return algorithm.update, (algorithm.init(init_params(actor, key, problem, example)), batch, key)


def host_rewards(problem: Text, outputs: np.ndarray, references: np.ndarray) -> Task:
    """Scores every prefix of a batch with rapidfuzz or sacrebleu."""
    pairs = [
        ([str(token) for token in output[:end]], [str(token) for token in reference])
        for output, reference in zip(outputs, references, strict=True)
        for end in range(1, len(output) + 1)
    ]
    if isinstance(problem.reward, EditScore):
        return lambda: [Levenshtein.distance(*pair) for pair in pairs]
    bleu = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    return lambda: [bleu.sentence_score(" ".join(a), [" ".join(b)]).score for a, b in pairs]


def text_times(case: str, rounds: int) -> dict[str, float]:
    """For a batch of one of `TEXTS`."""
    _, problem, batch = random_texts(case)
    count, length = batch.reference.shape
    outputs = np.random.default_rng(1).integers(1, problem.vocabulary_size, (count, length + 3))
    rewards = jax.vmap(functools.partial(prefix_scores, problem.reward))
    tasks = {name: jitted(text_update(case, name)) for name in ("likelihood", "actor_critic")}
    tasks["rewards"] = jitted((rewards, (outputs, batch.reference)))
    tasks["host_rewards"] = host_rewards(problem, outputs, np.asarray(batch.reference))
    return milliseconds(tasks, rounds, seconds=0.4)


def text_step(only: str = "", rounds: int = 5) -> Record:
    """A step of the text actor-critic beside one of log-likelihood, and its rewards."""
    with jax.set_mesh(batch_mesh()):
        return {"milliseconds_per_batch": {x: text_times(x, rounds) for x in TEXTS if only in x}}


def large_products() -> Program:
    """The yardstick: on each device, a chain of products of large square matrices."""

    def chain(x: jax.Array) -> jax.Array:
        return jax.lax.scan(lambda y, _: (y @ x, None), x, length=8)[0]

    shared = jax.shard_map(chain, in_specs=jax.P(AXIS), out_specs=jax.P(AXIS))
    return shared, (jnp.full((jax.device_count() * MATRIX, MATRIX), 1 / MATRIX),)


def pointer_paths() -> dict[str, Program]:
    """The network and the update of `versus`."""
    key, (policy, params, problem) = jax.random.key(0), pointer_network(SIZE)
    batch = jax.vmap(problem.generate)(jax.random.split(key, rules.BATCH))
    baseline = algorithms.moving_average_baseline()
    algorithm = algorithms.reinforce(policy, problem, optax.adam(rules.POINTER_RATE), baseline)

    def sampled(params: PyTree, instance: PyTree) -> jax.Array:
        return sample_search(policy, params, problem, instance, key, 512, batch_size=512).actions

    return {
        "training step": (algorithm.update, (algorithm.init(params), batch, key)),
        "sampling": (sampled, (params, rows(batch, 0))),
        "beam search": decoding(16),
    }


def reconstruction() -> tuple[Program, Task]:
    """The shipped model on a batch of pieces; and a whole round on 1,000 cities, with the host."""
    model, rng, count = load_model("tsp"), np.random.default_rng(0), 8 * jax.device_count()

    def rebuilt(params: PyTree, piece: PyTree) -> jax.Array:
        return rollout(model.policy, params, model.problem, piece[0], sample, piece[1]).actions

    pieces = stack_segments(list(rng.random((count, PIECE, 2))))
    batch = pieces, jax.random.split(jax.random.key(0), count)
    cities = Cities("uniform", "EUCLIDEAN", rng.random((1000, 2)))
    [order] = first_tours(model, [cities.for_model()])
    rounds = shorter_tours(model, cities, order, count, 1.0, rng)
    program = functools.partial(map_batch, rebuilt, chunk_size=default_chunk_size())
    return (program, (model.params, batch)), lambda: next(rounds)


def hot_paths(only: str = "", rounds: int = 5) -> Record:
    """Each hot path beside the machine's rate of matrix products."""
    with jax.set_mesh(batch_mesh()):
        pieces, whole_round = reconstruction()
        programs = pointer_paths() | {"reconstruction": pieces}
        programs["Q step, spelling"] = text_update("spelling, paper, L = 10", "actor_critic")
        programs["Q step, translation"] = text_update("translation, paper", "actor_critic")
        chosen = {name: program for name, program in programs.items() if only in name}
        found, tasks = {}, {}
        for name, (function, arguments) in ({"large products": large_products()} | chosen).items():
            traced = jax.jit(function).trace(*arguments)
            compiled = traced.lower().compile()
            task = functools.partial(compiled, *arguments)
            tasks[name] = whole_round if name == "reconstruction" else task
            found[name] = {
                "gflop": profiles.product_flops(traced.jaxpr.jaxpr) / 1e9,
                "in_products": profiles.share_in_products(task, compiled.as_text() or ""),
            }
        times = milliseconds(tasks, rounds, seconds=0.5)
    return {"paths": {name: found[name] | {"milliseconds": times[name]} for name in found}}
