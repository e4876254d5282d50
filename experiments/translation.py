"""Word-level translation, with sentence BLEU as the reward (Bahdanau et al., 2016, section 5.2).

python translation.py --preset cpu --config.data=multi30k --config.algorithm=mixer
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import InputError, runs, training
from jaxseq.experiments import sequence_prediction as phases
from jaxseq.files import TextTask, Vocabulary, read_splits
from jaxseq.metrics import BleuScore
from jaxseq.problems import Text, bucket_texts

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = phases.make_policy, phases.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """The paper's settings, and what the other presets change."""
    config = phases.base_config(preset)
    config.source = "de"  # The suffixes of the two sides' files.
    config.target = "en"
    config.min_count = 3  # Rarer words are unknown.
    config.max_length = 50  # Longer pairs are left out of training and validation.
    if preset == "quick":  # Once the actor makes no mistakes, the critic never learns their cost.
        config.update(likelihood_steps=80)
    if preset == "paper":
        config.update(width=256, encoder="convolutional", buckets=4)
        config.update(critic_steps=72_000)  # 15 epochs of IWSLT
    if preset == "cpu":
        config.update(width=128, readout="tied", batch_size=64, chunk_size=32, buckets=3)
        config.update(likelihood_steps=2000, decay_steps=0, learning_rate=6e-3, weight_decay=0.1)
        config.update(critic_steps=600, steps=500, final_decay_steps=0, final_learning_rate=1e-3)
        config.update(max_length=30, validate_every=125, mixer_start=9, mixer_every=125)
    return config


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """The text is split at spaces, so it should be tokenised already."""
    phases.check_config(config)
    runs.check_range(config, "min_count", 1)
    runs.check_range(config, "max_length", 1, 500)
    runs.check_folder(workdir, config, init_from)
    languages = config.source, config.target
    splits = read_splits(config.data, languages)
    source, target = (
        Vocabulary.from_lines(side, words=True, min_count=config.min_count)
        for side in zip(*splits.train, strict=True)
    )
    task = TextTask(source, target, config.data, languages)
    task = runs.with_saved_vocabularies(task, workdir, init_from)
    source, target = task.source, task.target

    def short(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if kept := [p for p in pairs if max(len(line.split()) for line in p) <= config.max_length]:
            return kept
        raise InputError(f"config key 'max_length' is {config.max_length}, which leaves no pair")

    splits = splits._replace(train=short(splits.train), validation=short(splits.validation))
    sources = [source.encode(source.split(line)) for line, _ in splits.train]
    references = [target.encode(target.split(line)) for _, line in splits.train]
    groups = bucket_texts(sources, references, config.buckets)
    batches = training.bucketed_batches(groups, config.batch_size)
    problem = Text(target.size, BleuScore(unknown=Vocabulary.UNKNOWN))
    actor = make_policy(config, task.source.size, task.target.size)
    phases.train(config, workdir, init_from, task, problem, batches, splits, actor, make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
