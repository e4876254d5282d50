"""Correcting English as people type it: a pointer picks among the known words near an unknown one.

python typos.py --preset cpu --config.data=lm1b --config.dictionary=/usr/share/dict/words
"""

from pathlib import Path

import jax
from ml_collections import ConfigDict

from jaxseq import algorithms, runs, training
from jaxseq.files import read_splits
from jaxseq.files.corpora import read_pairs
from jaxseq.networks import SpellingPointer
from jaxseq.problems import Typos
from jaxseq.tasks.text.doubts import practice, stack_doubts
from jaxseq.tasks.text.lexicon import Lexicon, save_lexicon
from jaxseq.tasks.text.words import untokenised


def get_config(preset: str = "quick") -> ConfigDict:
    """No paper has this model, so `paper` is a longer run for an accelerator."""
    cpu = runs.shared_config()
    cpu.data = ""  # A file or folder of clean text; by default, a toy corpus.
    cpu.dictionary = ""  # A file with a word on each line. Those words are never changed.
    cpu.noise = 0.01  # The chance, for each of its letters, that a word is mistyped.
    cpu.width = 48
    cpu.certainty = 0.8  # The least probability at which the saved model changes a word.
    cpu.steps = 12_000
    cpu.batch_size = 128
    cpu.optimizer = "muon"
    cpu.learning_rate = 5e-3
    cpu.weight_decay = 0.01
    cpu.max_gradient_norm = 1.0
    cpu.warmup_steps = 50
    cpu.schedule = "linear"
    cpu.decay_steps = 12_000
    cpu.decay_factor = 0.01
    cpu.validation_size = 10_000

    quick = {"steps": 300, "decay_steps": 300, "validate_every": 100}
    paper = {"width": 128, "steps": 50_000, "decay_steps": 50_000, "batch_size": 512}
    return ConfigDict(cpu.to_dict() | {"quick": quick, "cpu": {}, "paper": paper}[preset])


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """By log-likelihood, whose probabilities say how sure the network is."""
    runs.check_shared(config)
    runs.check_range(config, "noise certainty", 0, 1)
    runs.check_range(config, "width", 1)
    runs.check_folder(workdir, config, init_from)
    problem = Typos()
    policy = runs.training_policy(config, SpellingPointer(config.width, config.certainty))
    first_weights = runs.first_weights(policy, problem, problem.example(), workdir, init_from)

    splits = read_splits(config.data, languages=())
    lines, unseen = ([line for line, _ in split] for split in splits[:2])
    listed = read_pairs(Path(config.dictionary), ()) if config.dictionary else []
    lexicon = Lexicon.from_lines(map(untokenised, lines), (word for word, _ in listed))
    taught = practice(lexicon, lines, config.noise, config.seed, counted=True)
    held_out = practice(lexicon, unseen, config.noise, runs.VALIDATION_SEED)

    def make_algorithm(rate: float | jax.Array) -> algorithms.Algorithm:
        optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
        return algorithms.supervised(policy, problem, optimizer, chunk_size=chunk_size)

    def save(folder: Path, params: dict, info: dict) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_lexicon(folder, lexicon)  # First, since `model.json` is what makes a folder a model.
        runs.model_saver(policy, problem)(folder, params, info)

    runs.start_run(workdir, config, init_from)
    runs.fit_phase(
        config,
        workdir,
        make_algorithm,
        first_weights,
        training.resampled_batches(stack_doubts(lexicon, taught, counted=True), config.batch_size),
        jax.random.key(config.seed),
        training.greedy_validation(
            policy, problem, stack_doubts(lexicon, held_out[: config.validation_size])
        ),
        save,
        lambda score: f"{-score:.4f} edits left",
    )
    runs.draw_curves(config, workdir, "edits left in a doubtful word", lambda score: -score)
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
