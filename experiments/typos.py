"""Correcting English as people type it: a pointer picks among the known words near an unknown one.

    python typos.py --preset cpu --config.data=lm1b --config.dictionary=/usr/share/dict/words

No paper has this model, so `paper` is a longer run for an accelerator.
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import algorithms, runs, training
from jaxseq.files import read_splits
from jaxseq.files.corpora import read_pairs
from jaxseq.networks import Policy, SpellingPointer
from jaxseq.problems import Typos
from jaxseq.runs import Key
from jaxseq.tasks.text.doubts import practice, stack_doubts
from jaxseq.tasks.text.lexicon import Lexicon, save_lexicon
from jaxseq.tasks.text.words import untokenised

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    data=Key("", "a file or folder of clean text; by default, a toy corpus"),
    dictionary=Key("", "a file with a word on each line; those words are never changed"),
    noise=Key(0.01, "the chance, for each of its letters, that a word is mistyped", 0, 1),
    width=Key((48, 48, 128), "the network's hidden units", 1),
    certainty=Key(0.8, "the least probability at which the saved model changes a word", 0, 1),
    steps=(300, 8000, 50_000),
    batch_size=(128, 128, 512),
    optimizer="muon",
    learning_rate=5e-3,
    warmup_steps=50,
    decay_factor=0.01,
    weight_decay=0.01,
    validate_every=(100, 1000, 1000),
    validation_size=10_000,
)


def make_policy(config: ConfigDict) -> Policy:
    """Scores each spelling that is on offer."""
    return SpellingPointer(config.width, config.certainty)


def make_algorithm(
    config: ConfigDict, policy: Policy, problem: Typos, rate: float
) -> algorithms.Algorithm:
    """Log-likelihood, whose probabilities say how sure the network is."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From a lexicon and mistyped lines to a model, whose folder keeps that lexicon."""
    run = runs.Run(config, workdir, init_from, Typos(), make_policy(config), "edits left", -1)
    splits = read_splits(config.data, languages=())
    lines, unseen = ([line for line, _ in split] for split in splits[:2])
    listed = read_pairs(Path(config.dictionary), ()) if config.dictionary else []
    lexicon = Lexicon.from_lines(map(untokenised, lines), (word for word, _ in listed))
    taught = practice(lexicon, lines, config.noise, config.seed, counted=True)
    held_out = practice(lexicon, unseen, config.noise, runs.VALIDATION_SEED)
    doubts = stack_doubts(lexicon, taught, counted=True)
    batches = training.resampled_batches(doubts, config.batch_size)
    run.save = runs.model_saver(run.policy, run.problem, lambda to: save_lexicon(to, lexicon))
    run.fit(make_algorithm, batches, stack_doubts(lexicon, held_out[: config.validation_size]))


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
