"""Times an actor-critic step beside a log-likelihood step, and the rewards beside the host's.

python benchmarks/text_step.py --output benchmarks/results/text_step.json
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import output
import turns
from ml_collections import ConfigDict
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from jaxseq._support.batching import batch_mesh
from jaxseq._support.console import use_all_cores
from jaxseq.decoding import init_params
from jaxseq.experiments import spelling, translation
from jaxseq.metrics import BleuScore, EditScore, prefix_scores
from jaxseq.problems import Text, TextPair
from jaxseq.runs.text_phases import make_critic

ROUNDS, SECONDS = 5, 0.4
# name: the config, the size of both vocabularies, and the length of every text
CASES = {
    "spelling, paper, L = 10": (lambda: spelling.get_config("paper"), 44, 10),
    "spelling, paper, L = 30": (lambda: spelling.get_config("paper"), 44, 30),
    "spelling, cpu, L = 10": (lambda: spelling.get_config("cpu"), 44, 10),
    "translation, paper": (lambda: translation.get_config("paper"), 4500, 15),
    "translation, cpu": (lambda: translation.get_config("cpu"), 4500, 15),
}
Task = Callable[[], object]


def training_step(
    config: ConfigDict, name: str, problem: Text, batch: TextPair
) -> tuple[Callable, tuple]:
    """The update of the last phase, with its optimisers and delayed copies, and its arguments."""
    key, size, config.algorithm = jax.random.key(0), problem.vocabulary_size, name
    actor = spelling.make_policy(config, size, size)
    critic = make_critic(config, size)
    judge = (
        (critic, critic.init(key, actor, problem, problem.example())) if "critic" in name else None
    )
    algorithm = spelling.make_algorithm(config, actor, problem, config.learning_rate, judge)
    state = algorithm.init(init_params(actor, key, problem, problem.example()))
    return algorithm.update, (state, batch, key)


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


def random_batch(config: ConfigDict, size: int, length: int) -> tuple[Text, TextPair]:
    """The config's problem, and texts of one length from a vocabulary of this size."""
    texts = np.random.default_rng(0).integers(1, size, (2, config.batch_size, length))
    problem = Text(size, EditScore() if "noise" in config else BleuScore(), cut=3)
    return problem, jax.device_put(TextPair(*texts))


def measure(config: ConfigDict, size: int, length: int) -> dict[str, float]:
    """Median milliseconds for a batch."""
    problem, batch = random_batch(config, size, length)
    outputs = np.random.default_rng(1).integers(1, size, (config.batch_size, length + 3))
    tasks: dict[str, Task] = {}
    for name in ("likelihood", "actor_critic"):
        update, arguments = training_step(config, name, problem, batch)
        tasks[name] = functools.partial(jax.jit(update), *arguments)
    rewards = jax.jit(jax.vmap(lambda *pair: prefix_scores(problem.reward, *pair)))
    tasks["rewards"] = lambda: rewards(outputs, batch.reference)
    tasks["host_rewards"] = host_rewards(problem, outputs, np.asarray(batch.reference))
    return turns.milliseconds(tasks, jax.block_until_ready, ROUNDS, SECONDS)


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    use_all_cores()
    with jax.set_mesh(batch_mesh()):
        times = {name: measure(config(), *sizes) for name, (config, *sizes) in CASES.items()}
    output.keep(flags.output, "text_step.py", milliseconds_per_batch=times)


if __name__ == "__main__":
    main()
