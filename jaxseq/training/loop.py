"""The one training loop."""

from collections.abc import Callable
from pathlib import Path

import jax
from jax import Array

from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.batching import batch_mesh
from jaxseq.training.batches import Batches, Buckets
from jaxseq.training.progress import progress_bar
from jaxseq.training.records import Records, Validate
from jaxseq.training.stepping import Stepper, replicate
from jaxseq.types import Params


def _describe_score(score: float) -> str:
    return f"score {score:.3f}"


def fit(
    algorithm: Algorithm,
    state: TrainState,
    batches: Batches | Buckets,
    steps: int,
    key: Array,
    *,
    workdir: str | Path | None = None,
    log_every: int = 100,
    checkpoint_every: int = 1000,
    validate: Validate | None = None,
    validate_every: int = 1000,
    on_best: Callable[[Params, int, float], None] | None = None,
    progress: bool = True,
    describe_score: Callable[[float], str] = _describe_score,
) -> TrainState:
    """Trains until `state.step` is `steps`.

    An algorithm that takes its gradient with `mean_gradient`, as `reinforce` does, shares each
    batch among all devices.

    A step's randomness follows from `key` and the step's number alone. So on the same CPU devices,
    a run that was stopped and resumed ends with the same bits as one that was not.

    Args:
        algorithm: what to do with a batch.
        state: from `algorithm.init`. It is left as it is.
        batches: maps (step, key) to a batch; or `Buckets` of such functions. It is compiled
            together with the update.
        steps: the step to stop at.
        key: the source of all randomness.
        workdir: where to keep `metrics.jsonl` and `checkpoints/`. If it holds a checkpoint,
            training resumes from there. None keeps nothing.
        log_every: steps between rows of metrics. A row holds their means since the row before.
        checkpoint_every: steps between checkpoints. The last step gets one too.
        validate: maps the policy's weights to a score; higher is better. Or to a mapping of
            figures to log, in which that score is `validation_score`.
        validate_every: steps between calls of `validate`. The last step gets one too.
        on_best: is given the weights, step and score of each new best validation, and those of
            the run's best once more at the end.
        progress: whether to show progress on standard error.
        describe_score: words a score for the progress bar.

    Returns:
        The last state.

    Raises:
        FloatingPointError: if a metric or a weight is not finite. Nothing after that is saved.
        InputError: if the checkpoint in `workdir` does not fit `state`, or is past `steps`.
    """
    if min(log_every, checkpoint_every, validate_every) < 1:
        raise ValueError("log_every, checkpoint_every and validate_every must be at least 1")
    folder = None if workdir is None else Path(workdir)
    records = Records(steps, folder, log_every, checkpoint_every, validate, validate_every, on_best)
    state = records.open(state)
    step = int(state.step)

    with jax.set_mesh(batch_mesh()), progress_bar(step, steps, progress and step < steps) as report:
        state = replicate(state)
        stepper = Stepper(algorithm, batches, key, state)
        while step < steps:
            due = records.next_due(step)
            state = stepper.advance(state, due - step)
            step, metrics = int(state.step), stepper.means()
            if step == due:
                records.keep(state, metrics, stepper.seconds)
                stepper.clear_means()
            scores = {"": metrics.get("score"), "validation ": records.validation_score}
            words = [label + describe_score(x) for label, x in scores.items() if x is not None]
            words = [f"loss {metrics['loss']:.3f}", *words] if "loss" in metrics else words
            report(step, stepper.rate, "  ".join(words))
        records.close(state)
    return state
