"""Word-level translation, with sentence BLEU as the reward (Bahdanau et al., 2016, section 5.2).

python translation.py --preset cpu --config.data=multi30k --config.algorithm=mixer
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import InputError, algorithms, runs, training
from jaxseq.files import TextTask, Vocabulary, read_splits
from jaxseq.metrics import BleuScore
from jaxseq.networks import Policy, Seq2SeqGRU
from jaxseq.problems import Text, bucket_texts
from jaxseq.runs import Key

get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.TEXT_KEYS,
    source=Key("de", "the suffix of the source's files"),
    target=Key("en", "the suffix of the target's files"),
    min_count=Key(3, "rarer words are unknown", 1),
    max_length=Key((50, 30, 50), "longer pairs are left out of training and validation", 1, 500),
    buckets=(1, 3, 4),
    width=(48, 128, 256),
    encoder=("bidirectional", "bidirectional", "convolutional"),
    readout=("linear", "tied", "linear"),
    critic=("seq2seq", "pointer", "seq2seq"),
    # On the toy corpus, more would leave no mistakes from which the critic can learn.
    likelihood_steps=(80, 2000, 200_000),
    critic_steps=(800, 600, 72_000),  # The last is 15 epochs of IWSLT.
    mixer_start=(12, 9, 25),
    mixer_every=(100, 125, 25_000),
    batch_size=(32, 64, 32),
    learning_rate=(5e-3, 6e-3, 1e-3),
    final_learning_rate=(1e-4, 1e-3, 1e-4),
    weight_decay=(0.0, 0.1, 0.0),
    max_gradient_norm=(1.0, 1.0, 1e9),  # The last is in effect no clipping.
    chunk_size=(0, 32, 0),
    validate_every=(100, 125, 2000),
    validation_size=(200, 1000, 1000),
    gpu=runs.GPU_RECIPE
    | {
        "likelihood_steps": 1000,
        "critic_steps": 6000,
        "steps": 2000,
        "batch_size": 256,
        "learning_rate": 3e-3,
        "final_learning_rate": 3e-4,
        "weight_decay": 0.1,
        "actor_delay_rate": 0.02,
        "critic_delay_rate": 0.02,
        "mixer_every": 250,
        "validate_every": 250,
    },
)


def make_policy(config: ConfigDict, reads: int, writes: int) -> Policy:
    """The actor, given the sizes of the two vocabularies. Any policy over tokens will do."""
    shape = {key: config[key] for key in ("width", "encoder", "readout", "hidden")}
    scale = config.init_scale or None
    return Seq2SeqGRU(input_size=reads, output_size=writes, init_scale=scale, **shape)


def make_algorithm(
    config: ConfigDict, actor: Policy, problem: Text, rate: float, critic: runs.TrainedCritic
) -> algorithms.Algorithm:
    """The last phase: the paper's Algorithm 1, unless `algorithm` names one without a critic."""
    if critic is None:
        return runs.text_algorithm(config, actor, problem, rate)
    optimizer, options = runs.make_optimizer(config, rate), runs.critic_options(config)
    return algorithms.q_actor_critic(actor, problem, optimizer, *critic, optimizer, **options)


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """The text is split at spaces, so it should be tokenised already."""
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
    run = runs.Run(config, workdir, init_from, problem, actor)
    runs.fit_three_phases(run, task, splits, batches, make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
