"""One call of `fit` as a config describes it: its precision, its records and its sweep."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq import plots, training
from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import is_first_host
from jaxseq._support.trees import rows
from jaxseq.algorithms import Algorithm, TrainState, sweep
from jaxseq.networks import Policy
from jaxseq.runs.keys import listed_rates
from jaxseq.training.log import as_row
from jaxseq.training.loop import describe_plainly
from jaxseq.training.records import Validate
from jaxseq.types import Params

Save = Callable[[Path, Params, dict[str, Any]], None]


def training_policy(config: ConfigDict, policy: Policy) -> Policy:
    """The policy with the config's `bfloat16` and `remat`, neither of which changes its weights."""
    switches = {name: True for name in ("bfloat16", "remat") if config[name]}
    if switches and not isinstance(policy, Policy):
        raise InputError(f"config key {next(iter(switches))!r} needs a subclass of Policy")
    return policy.clone(**switches) if switches else policy  # type: ignore[arg-type]


def is_sweep(config: ConfigDict) -> bool:
    """Whether the config trains several models at once."""
    return config.seeds > 1 or len(listed_rates(config)) > 1


def first_phase(config: ConfigDict, **changes: float) -> ConfigDict:
    """The config of a phase before the last, with other values. It trains one model."""
    return ConfigDict(config.to_dict() | {"seeds": 1, "learning_rates": ""} | changes)


def last_phase(config: ConfigDict) -> ConfigDict:
    """The config of the last of several: `final_learning_rate` and `final_decay_steps` apply."""
    final = {key: config[f"final_{key}"] for key in ("learning_rate", "decay_steps")}
    return ConfigDict(config.to_dict() | final)


def fit_phase(
    config: ConfigDict,
    workdir: Path,
    make_algorithm: Callable[[Any], Algorithm],
    first_weights: Callable[[jax.Array], Params],
    batches: training.Batches | training.Buckets,
    key: jax.Array,
    validate: Validate,
    save: Save,
    describe_score: Callable[[float], str] = describe_plainly,
) -> TrainState:
    """Trains for `config.steps`, and keeps the best weights in `workdir/model`.

    In a sweep, the step with the best single score counts. Each model is saved in `workdir/seeds`,
    rate by rate, and the best of them in `workdir/model` too.

    Args:
        config: has the keys of `shared_config`, `steps` and `learning_rate`.
        workdir: as for `fit`, like the arguments not listed here.
        make_algorithm: maps a learning rate, which may be traced, to the algorithm.
        first_weights: maps a key to them. A sweep's rates share their seeds' keys.
        save: from `model_saver`.
    """
    weights_key, key = jax.random.split(key)
    rates = np.repeat(listed_rates(config) or config.learning_rate, config.seeds).tolist()
    if not is_sweep(config):
        algorithm, params = make_algorithm(rates[0]), first_weights(weights_key)
        score: Validate = validate

        def on_best(params: Params, step: int, score: float) -> None:
            save(workdir / "model", params, {"step": step, "validation_score": score})

    else:
        keys = jax.random.split(weights_key, config.seeds)[np.arange(len(rates)) % config.seeds]
        algorithm, params = sweep(make_algorithm, np.array(rates)), jax.vmap(first_weights)(keys)
        batches = training.stacked_batches(batches, len(rates))
        score, on_best = _sweep_records(workdir, rates, validate, save)  # type: ignore[assignment]

    logger = training.tensorboard_logger(workdir / "tensorboard")
    with logger if config.tensorboard else contextlib.nullcontext() as on_metrics:
        return training.fit(
            algorithm,
            algorithm.init(params),
            batches,
            config.steps,
            key,
            workdir=workdir,
            log_every=config.log_every,
            checkpoint_every=config.checkpoint_every,
            validate=score,
            validate_every=config.validate_every,
            on_best=on_best,
            on_metrics=on_metrics,
            profile=workdir / "profile" if config.profile else None,
            describe_score=describe_score,
        )


def _sweep_records(
    workdir: Path, rates: list[float], validate: Validate, save: Save
) -> tuple[Validate, Callable[[Params, int, float], None]]:
    def scores(params: Params) -> dict[str, np.ndarray]:
        with jax.set_mesh(batch_mesh()):
            found = [validate(rows(params, member)) for member in range(len(rates))]
        named = [as_row(x if isinstance(x, Mapping) else {"validation_score": x}) for x in found]
        return {name: np.array([row[name] for row in named]) for name in named[0]}

    def save_all(params: Params, step: int, _: float) -> None:
        each = scores(params)["validation_score"].tolist()
        folders = [(workdir / "seeds" / str(member), member) for member in range(len(each))]
        for folder, member in [
            *folders,
            (workdir / "model", int(np.argmax(np.fmax(each, -np.inf)))),
        ]:
            info = {"step": step, "validation_score": each[member], "learning_rate": rates[member]}
            save(folder, rows(params, member), info)

    return scores, save_all


def draw_curves(
    config: ConfigDict,
    workdir: Path,
    label: str = "score",
    from_score: Callable[[float], float] = float,
) -> None:
    """Writes `curve.png` on the first host. The last two arguments are those of `plot_curves`."""
    if is_first_host():
        groups = [f"rate {rate:g}" for rate in np.repeat(listed_rates(config), config.seeds)]
        curves = plots.plot_curves(training.read_metrics(workdir), label, from_score, groups)
        plots.save_figure(curves, workdir / "curve.png")
