"""Correcting characters that noise has replaced (Bahdanau et al., 2016, section 5.1).

python spelling.py --preset cpu --config.data=lm1b --config.length=30 --config.noise=0.5
"""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import runs, training
from jaxseq.experiments import sequence_prediction as phases
from jaxseq.files import Splits, TextTask, Vocabulary, normalised, read_splits
from jaxseq.metrics import EditScore
from jaxseq.problems import Text, bucket_texts, corrupt

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = phases.make_policy, phases.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """The paper's settings, and what the other presets change."""
    config = phases.base_config(preset)
    config.length = 10  # L: lines are cut to their first so many characters.
    config.noise = 0.3  # η: the chance that a character is replaced by a random one.
    config.symbols = 44  # With the end token, and one for all rarer characters.
    config.whole_lines = False  # Train on pieces from all along each line, and not only its start.
    config.actor_states = True
    config.mixer_start = 9
    if preset == "paper":
        config.update(clipping="adaptive", max_gradient_norm=500.0)
        config.update(critic_bias=True, control_steps=200_000)
    if preset == "cpu":
        config.update(width=96, hidden=768, batch_size=256, chunk_size=64, validation_size=6000)
        config.update(likelihood_steps=8000, decay_steps=0, learning_rate=0.01)
        config.update(weight_decay=0.01, critic="aligned")
        config.update(critic_steps=400, steps=500, final_decay_steps=0, final_learning_rate=3e-4)
        config.update(mixer_start=6, mixer_every=170)
    return config


def make_task(config: ConfigDict, splits: Splits) -> TextTask:
    """The alphabet is that of the training lines."""
    starts = (normalised(line)[: config.length] for line, _ in splits.train)
    alphabet = Vocabulary.from_lines(starts, words=False, max_size=config.symbols)
    return TextTask(alphabet, alphabet, config.data, length=config.length, noise=config.noise)


def pieces(line: str, length: int) -> Iterator[str]:
    """The line's first characters, and then as many from the last word that began in those."""
    start = 0
    while start == 0 or start + length <= len(line):
        yield line[start : start + length]
        start = line.rfind(" ", start, start + length) + 1 or start + length


def make_data(config: ConfigDict, task: TextTask, splits: Splits) -> tuple[Text, training.Buckets]:
    """The problem and its batches, each of which gets fresh noise."""
    alphabet, most = task.target, None if config.get("whole_lines") else 1
    texts = (normalised(line) for line, _ in splits.train)
    cut = (piece for text in texts for piece in itertools.islice(pieces(text, config.length), most))
    lines = [alphabet.encode(piece) for piece in cut]
    groups = bucket_texts(lines, lines, config.buckets)
    add_noise = functools.partial(corrupt, noise=config.noise, vocabulary_size=alphabet.size)
    batches = training.bucketed_batches(groups, config.batch_size, add_noise)
    return Text(alphabet.size, EditScore(), length_ratio=1.0), batches


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """The validation lines get their noise once."""
    phases.check_config(config)
    runs.check_range(config, "length", 1, 500)
    runs.check_range(config, "noise", 0, 1)
    runs.check_range(config, "symbols", 3, 10_000)
    runs.check_folder(workdir, config, init_from)
    splits = read_splits(config.data, languages=())
    task = runs.with_saved_vocabularies(make_task(config, splits), workdir, init_from)
    problem, batches = make_data(config, task, splits)
    actor = make_policy(config, task.source.size, task.target.size)
    phases.train(config, workdir, init_from, task, problem, batches, splits, actor, make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
