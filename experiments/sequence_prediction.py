"""What `spelling.py` and `translation.py` share: the three phases of Bahdanau et al. (2016)."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import optax
from ml_collections import ConfigDict

from jaxseq import algorithms, load_model, runs, training
from jaxseq.decoding import init_params, rollout
from jaxseq.experiments import later_methods
from jaxseq.files import Splits, TextTask, save_text_task
from jaxseq.networks import PointerCritic, Policy, Seq2SeqGRU
from jaxseq.problems import Text
from jaxseq.types import Params

__all__ = ["base_config", "check_config", "make_algorithm", "make_policy", "train"]

ALGORITHMS = (
    "actor_critic",
    "reinforce_critic",
    "reinforce_linear",
    "mixer",
    "likelihood",
    *later_methods.ALGORITHMS,
)
# What runs had before these keys existed, and still resume with. Never change a value here.
EARLIER = {
    "init_scale": 0.0,
    "adam_epsilon": 1e-8,
    "clipping": "fixed",
    "critic_encoder": "same",
    "critic_bias": False,
    "control_steps": 0,
}


def base_config(preset: str) -> ConfigDict:
    """The authors' settings, and what the other presets change for both tasks."""
    paper = runs.shared_config()
    paper.data = ""  # A file or folder of text; by default, a toy corpus.
    paper.width = 100
    paper.encoder = "bidirectional"
    paper.readout = "linear"
    paper.hidden = 0
    paper.init_scale = 0.05  # 0 to scale by fan-in.
    paper.critic = "seq2seq"
    paper.critic_encoder = "bidirectional"  # Or the same as the actor's.
    paper.critic_bias = False  # Add a learned number for each reference to its values.
    paper.batch_size = 32
    paper.buckets = 1  # The most lengths that batches are padded to.
    # Pre-training: the actor by log-likelihood, then the critic on its samples
    paper.likelihood_steps = 200_000
    paper.critic_steps = 30_000
    paper.control_steps = 0  # Added to likelihood_steps, if the last phase is log-likelihood too.
    paper.optimizer = "adam"
    paper.learning_rate = 1e-3
    paper.adam_epsilon = 1e-6
    paper.weight_decay = 0.0
    paper.clipping = "fixed"
    paper.max_gradient_norm = 1e9  # In effect, no clipping.
    paper.warmup_steps = 0
    paper.schedule = "linear"
    paper.decay_steps = 0
    paper.decay_factor = 1.0
    # The last phase
    paper.algorithm = "actor_critic"
    paper.steps = 200_000
    paper.final_learning_rate = 1e-4
    paper.final_decay_steps = 0
    paper.actor_delay_rate = 1e-3  # 1 for no delayed actor.
    paper.critic_delay_rate = 1e-3  # 1 for no delayed critic.
    paper.variance_weight = 1e-3
    paper.shaping = True
    paper.actor_states = False  # Show the critic the actor's states.
    paper.likelihood_weight = 0.0  # 0.1 for AC+LL.
    paper.mixer_start = 25  # Tokens that MIXER forces at first.
    paper.mixer_every = 25_000  # Steps after which it forces 3 fewer.
    paper.samples = 4  # Of each line, for the later algorithms alone.
    paper.update(later_methods.algorithm_keys())
    # Records
    paper.validate_every = 2000
    paper.validation_size = 1000
    paper.checkpoint_every = 2000

    ours = EARLIER | {"max_gradient_norm": 1.0}
    quick = ours | {
        "width": 48,
        "likelihood_steps": 1500,
        "critic_steps": 800,
        "steps": 400,
        "learning_rate": 5e-3,
        "decay_steps": 0,
        "decay_factor": 0.2,
        "actor_delay_rate": 0.05,
        "critic_delay_rate": 0.05,
        "likelihood_weight": 0.1,
        "mixer_start": 12,
        "mixer_every": 100,
        "log_every": 50,
        "validate_every": 100,
        "validation_size": 200,
    }
    cpu = ours | {
        "critic": "pointer",
        "optimizer": "muon",
        "warmup_steps": 50,
        "decay_factor": 0.02,
        "actor_delay_rate": 0.1,
        "critic_delay_rate": 0.1,
        "log_every": 50,
        "validate_every": 250,
        "checkpoint_every": 500,
    }
    return ConfigDict(paper.to_dict() | {"quick": quick, "cpu": cpu, "paper": {}}[preset])


def check_config(config: ConfigDict) -> None:
    """Refuses values that cannot work, before anything is written."""
    runs.check_shared(config)
    runs.check_choice(config, "algorithm", ALGORITHMS)
    later_methods.check_algorithm(config)
    runs.check_choice(config, "encoder", ("bidirectional", "convolutional"))
    runs.check_choice(config, "critic_encoder", ("same", "bidirectional", "convolutional"))
    runs.check_choice(config, "readout", ("linear", "tied"))
    runs.check_choice(config, "critic", ("seq2seq", "pointer", "aligned"))
    runs.check_range(config, "width mixer_every", 1)
    runs.check_range(
        config, "hidden init_scale likelihood_steps critic_steps control_steps mixer_start", 0
    )
    runs.check_range(config, "final_learning_rate variance_weight likelihood_weight", 0)
    runs.check_range(config, "actor_delay_rate critic_delay_rate", 0, 1)
    runs.check_range(config, "buckets", 1, 16)
    runs.make_optimizer(config)


def make_policy(config: ConfigDict, reads: int, writes: int) -> Policy:
    """The actor, given the sizes of the two vocabularies. Any policy over tokens will do."""
    return gru(config, reads, writes)


def gru(config: ConfigDict, reads: int, writes: int) -> Policy:
    """The paper's network: as an actor it reads the source, and as a critic the reference."""
    shape = {key: config[key] for key in ("width", "encoder", "readout", "hidden")}
    scale = config.init_scale or None
    return Seq2SeqGRU(input_size=reads, output_size=writes, init_scale=scale, **shape)


def carry_size(actor: Policy, problem: Text) -> int:
    """How many numbers the actor carries from one step to the next."""

    def carries(key: jax.Array) -> Params:
        params = init_params(actor, key, problem, example := problem.example())
        return rollout(actor, params, problem, example, steps=1, record=lambda s: s.carry).recorded

    return sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(carries, jax.random.key(0))))


def make_critic(config: ConfigDict, size: int) -> algorithms.QCritic:
    """Its scores are returns, so it stays in float32."""
    encoder = config.encoder if config.critic_encoder == "same" else config.critic_encoder
    network = gru(config, size, size).clone(encoder=encoder, input_bias=config.critic_bias)
    if config.critic != "seq2seq":
        network = PointerCritic(size=size, aligned=config.critic == "aligned")
    return algorithms.QCritic(network.clone(remat=config.remat), config.actor_states)


def forced_tokens(config: ConfigDict, step: jax.Array | int) -> jax.Array | int:
    """How many first tokens MIXER forces at a step of the last phase."""
    return config.mixer_start - 3 * (step // config.mixer_every)


def make_algorithm(
    config: ConfigDict,
    actor: Policy,
    problem: Text,
    critic: algorithms.QCritic,
    critic_params: Params,
    rate: float | jax.Array | None = None,
    pretraining: bool = False,
) -> algorithms.Algorithm:
    """The last phase; or with `pretraining`, the critic's. Each starts the schedule afresh."""
    optimizer, chunk_size = runs.make_optimizer(config, rate), config.chunk_size or None
    if config.algorithm == "likelihood":
        return algorithms.supervised(actor, problem, optimizer, chunk_size=chunk_size)
    if config.algorithm in ("mixer", "reinforce_linear", *later_methods.ALGORITHMS):
        baseline = algorithms.moving_average_baseline()  # For an actor that carries nothing.
        if size := carry_size(actor, problem):
            baseline = algorithms.linear_baseline(size, optax.adam(1e-3))
        if config.algorithm in later_methods.ALGORITHMS:
            if config.samples > 1:
                baseline = algorithms.leave_one_out_baseline()
            return later_methods.make_algorithm(config, actor, problem, baseline, rate)
        forced = functools.partial(forced_tokens, config) if config.algorithm == "mixer" else None
        return algorithms.reinforce(
            actor, problem, optimizer, baseline, forced_steps=forced, chunk_size=chunk_size
        )
    all_actions = config.algorithm == "actor_critic"
    return algorithms.q_actor_critic(
        actor,
        problem,
        None if pretraining else optimizer,
        critic,
        critic_params,
        optimizer,
        actor_delay_rate=config.actor_delay_rate if all_actions else 1.0,
        critic_delay_rate=config.critic_delay_rate,
        variance_weight=config.variance_weight,
        shaping=config.shaping,
        all_actions=all_actions,
        likelihood_weight=config.likelihood_weight,
        chunk_size=chunk_size,
    )


def train(
    config: ConfigDict,
    workdir: Path,
    init_from: Path | None,
    task: TextTask,
    problem: Text,
    batches: training.Buckets,
    splits: Splits,
    actor: Policy | None = None,
    algorithm: Callable[..., algorithms.Algorithm] | None = None,
) -> None:
    """Log-likelihood in `likelihood/`, the critic in `critic/`, and the last phase in `workdir`.

    `actor` replaces that of `make_policy`, and `algorithm` replaces `make_algorithm` in the last.
    """
    actor_key, critic_key, *phase_keys = jax.random.split(jax.random.key(config.seed), 5)
    actor = runs.training_policy(
        config, actor or make_policy(config, task.source.size, task.target.size)
    )
    critic = make_critic(config, task.target.size)
    if critic.actor_states and not carry_size(actor, problem):
        critic = critic._replace(actor_states=False)
    sampled = dataclasses.replace(problem, cut=3)
    validate = runs.text_validation(actor, problem, task, splits, config.validation_size)

    def phase(
        number: int,
        settings: ConfigDict,
        make: Callable[[float], algorithms.Algorithm],
        folder: Path,
    ) -> algorithms.TrainState:
        name = ("log-likelihood", "critic", config.algorithm)[number]
        print(f"phase {number + 1} of 3: {name}", file=sys.stderr)
        key, save = phase_keys[number], runs.text_model_saver(actor, problem, task)
        state = runs.fit_phase(
            settings, folder, make, lambda _: params, batches, key, validate, save
        )
        has_one_critic = isinstance(state.extra, algorithms.CriticState) and not runs.is_sweep(
            settings
        )
        if has_one_critic and runs.is_first_host():
            runs.save_critic(folder, state.extra.params)
        return state

    def likelihood(rate: float) -> algorithms.Algorithm:
        optimizer, chunk_size = runs.make_optimizer(first, rate), config.chunk_size or None
        return algorithms.supervised(actor, sampled, optimizer, chunk_size=chunk_size)

    pretrained = runs.check_folder(workdir, config, init_from) is not None
    has_critic = config.algorithm in ("actor_critic", "reinforce_critic")
    critic_params = critic.init(critic_key, actor, problem, problem.example()) if has_critic else {}
    params = runs.first_weights(actor, problem, problem.example(), workdir, init_from)(actor_key)
    saved_critic = None
    if init_from and has_critic and not pretrained:
        saved_critic = runs.load_critic(init_from, critic_params)
    runs.start_run(workdir, config, init_from)
    if runs.is_first_host():
        save_text_task(workdir, task)
    fewest_forced = forced_tokens(config, config.steps - 1)
    if config.algorithm == "mixer" and fewest_forced > (task.length or config.max_length):
        print("MIXER will force every token: lower mixer_start or mixer_every", file=sys.stderr)
    if not config.data:
        print("training on a toy corpus; give a real one with --config.data", file=sys.stderr)

    if config.likelihood_steps and not (init_from or pretrained):
        more = config.control_steps if config.algorithm == "likelihood" else 0
        first = runs.first_phase(config, steps=config.likelihood_steps + more)
        phase(0, first, likelihood, workdir / "likelihood")
        params = load_model(workdir / "likelihood", policy=actor, problem=problem).params
    if saved_critic:
        critic_params = saved_critic
    elif has_critic and config.critic_steps and not pretrained:
        length = dict.fromkeys(("steps", "decay_steps", "validate_every"), config.critic_steps)
        second = runs.first_phase(config, **length)
        parts = second, actor, sampled, critic, critic_params
        fitting = functools.partial(make_algorithm, *parts, pretraining=True)
        critic_params = jax.device_get(phase(1, second, fitting, workdir / "critic").extra.params)
    last = runs.last_phase(config)
    parts = last, actor, sampled, critic, critic_params
    phase(2, last, functools.partial(algorithm or make_algorithm, *parts), workdir)
    runs.draw_curves(config, workdir)
    print(f"{workdir}: the last phase's best model is in model/, its run in curve.png")
