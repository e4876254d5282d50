"""Times an actor-critic step beside a log-likelihood step, and the rewards beside the host's.

python experiments/benchmarks/text_step.py --output experiments/results/text_step.json
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from jaxseq.batching import batch_mesh
from jaxseq.console import use_all_cores
from jaxseq.decoding import init_params
from jaxseq.experiments import sequence_prediction, spelling, translation
from jaxseq.files.disk import write_json
from jaxseq.metrics import BleuScore, EditScore, prefix_scores
from jaxseq.problems import Text, TextPair
from jaxseq.runs.folder import environment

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


def training_step(config: ConfigDict, name: str, problem: Text, batch: TextPair) -> Task:
    """One update of the last phase, with its optimisers and delayed copies."""
    key, size, config.algorithm = jax.random.key(0), problem.vocabulary_size, name
    actor = sequence_prediction.make_policy(config, size, size)
    critic = sequence_prediction.make_critic(config, size)
    critic_params = critic.init(key, actor, problem, problem.example())
    algorithm = sequence_prediction.make_algorithm(config, actor, problem, critic, critic_params)
    state = algorithm.init(init_params(actor, key, problem, problem.example()))
    update = jax.jit(algorithm.update)
    return lambda: update(state, batch, key)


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


def measure(config: ConfigDict, size: int, length: int) -> dict[str, float]:
    """Median milliseconds for a batch. The tasks take turns within each round."""
    problem = Text(size, EditScore() if "noise" in config else BleuScore(), cut=3)
    outputs, *texts = np.random.default_rng(0).integers(1, size, (3, config.batch_size, length + 3))
    batch = jax.device_put(TextPair(*(text[:, :length] for text in texts)))
    rewards = jax.jit(jax.vmap(lambda *pair: prefix_scores(problem.reward, *pair)))
    tasks = {
        "likelihood": training_step(config, "likelihood", problem, batch),
        "actor_critic": training_step(config, "actor_critic", problem, batch),
        "rewards": lambda: rewards(outputs, batch.reference),
        "host_rewards": host_rewards(problem, outputs, np.asarray(batch.reference)),
    }
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(1 + ROUNDS):  # The first one compiles.
        for name, task in tasks.items():
            began, calls = time.perf_counter(), 0
            while not calls or time.perf_counter() - began < SECONDS:
                jax.block_until_ready(task())
                calls += 1
            times[name].append(1000 * (time.perf_counter() - began) / calls)
    return {name: round(statistics.median(values[1:]), 3) for name, values in times.items()}


def main() -> None:
    """Runs the benchmark, and prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, help="write the measurements to this JSON file")
    flags = parser.parse_args()
    use_all_cores()
    print("| task | log-likelihood | actor-critic | ratio | rewards | share | on the host |")
    print("|---" * 7 + "|")
    times = {}
    for name, (get_config, size, length) in CASES.items():
        with jax.set_mesh(batch_mesh()):
            times[name] = measure(get_config(), size, length)
        likelihood, step, rewards, host = times[name].values()
        cells = f"{likelihood:.0f} | {step:.0f} | {step / likelihood:.1f} | {rewards:.2f}"
        print(f"| {name} | {cells} | {rewards / step:.1%} | {host:.1f} |", flush=True)
    if flags.output:
        record = {"command": "python experiments/benchmarks/text_step.py", **environment()}
        write_json(flags.output, record | {"milliseconds_per_batch": times})


if __name__ == "__main__":
    main()
