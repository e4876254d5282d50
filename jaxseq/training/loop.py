"""The one training loop."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

import jax
from jax import Array

from jaxseq._support.callbacks import CallbackError
from jaxseq._support.errors import Stopped
from jaxseq._support.hosts import gather, is_first_host
from jaxseq._support.paths import local_path
from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.training.batches import Batches, Buckets
from jaxseq.training.guards import deferred_signals, exclusive
from jaxseq.training.loaders import check_batches
from jaxseq.training.log import Row, as_row
from jaxseq.training.progress import progress_bar
from jaxseq.training.records import Records, Validate
from jaxseq.training.stepping import Stepper
from jaxseq.types import Params

_PROFILED_STEPS = 2  # A CPU records every operation, so a trace grows by megabytes a step.


def describe_plainly(score: float) -> str:
    """A score, for the progress bar."""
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
    on_metrics: Callable[[Row], None] | None = None,
    profile: str | Path | None = None,
    progress: bool = True,
    describe_score: Callable[[float], str] = describe_plainly,
) -> TrainState:
    """Trains until `state.step` is `steps`.

    An algorithm that takes its gradient with `mean_gradient`, as `reinforce` does, shares each
    batch among all devices of all hosts. Every host makes the same call, and only the first
    validates, writes and calls back.

    A step's randomness follows from `key` and the step's number alone. So on the same CPU devices,
    a run that was stopped and resumed ends with the same bits as one that was not.

    Args:
        algorithm: what to do with a batch.
        state: from `algorithm.init`. It is left as it is.
        batches: maps (step, key) to a batch; or `Buckets` of such functions. It is compiled
            together with the update, so a NumPy loader must come through `host_batches`.
        steps: the step to stop at.
        key: the source of all randomness.
        workdir: where to keep `metrics.jsonl` and `checkpoints/`. If it holds a checkpoint,
            training resumes from there. SIGTERM, SIGHUP and Ctrl-C then save before they stop.
            None keeps nothing.
        log_every: steps between rows of metrics. A row holds their means since the row before.
        checkpoint_every: steps between checkpoints. The last step gets one too.
        validate: maps the policy's weights to a score; higher is better. Or to a mapping of
            figures to log, in which that score is `validation_score`.
        validate_every: steps between calls of `validate`. The first weights and the last get one
            too.
        on_best: is given the weights, step and score of each new best validation, and those of
            the run's best once more at the end. That is step 0 if training only did harm.
        on_metrics: is given each row of metrics, for any other logger. After a kill, it is given
            those since the last checkpoint again.
        profile: a folder for a trace of two steps, which Perfetto and XProf can show.
        progress: whether to show progress on standard error.
        describe_score: words a score for the progress bar.

    Returns:
        The last state.

    Raises:
        FloatingPointError: if a metric or a weight is not finite. The step before is saved.
        InputError: if `batches` draws on the host; if another run is using `workdir`, if it holds
            a `model/` and no checkpoint, or if its checkpoint does not fit `state`. And once the
            state is saved, if a `PythonReward` or the loader of `host_batches` has raised.
        KeyboardInterrupt: after one of those signals, once the state is saved.
    """
    if min(log_every, checkpoint_every, validate_every) < 1:
        raise ValueError("log_every, checkpoint_every and validate_every must be at least 1")
    folder = None if workdir is None else local_path(workdir)
    profile = None if profile is None else local_path(profile)
    check_batches(batches, key)
    intervals = log_every, checkpoint_every, validate, validate_every
    records = Records(steps, folder, *intervals, on_best, on_metrics)
    with contextlib.ExitStack() as stack:
        if folder is not None:
            stack.enter_context(exclusive(folder))
        state, tally = records.open(state)
        if records.saved_step and is_first_host():
            news = "resuming from" if records.saved_step < steps else "already at"
            logging.getLogger(__name__).info(f"{folder}: {news} step {records.saved_step}")
        if (start := int(state.step)) < steps:
            report = stack.enter_context(progress_bar(start, steps, progress and is_first_host()))
            stepper = Stepper(algorithm, batches, key, state)
            stepper.restart_tally(tally)
            stepper.compile()
            del state  # The stepper has its own.

            def show(means: Row) -> None:
                validated = (records.validation or {}).get("validation_score")
                scores = {"": means.get("score"), "validation ": validated}
                words = [name + describe_score(x) for name, x in scores.items() if x is not None]
                words = [f"loss {means['loss']:.3f}", *words] if "loss" in means else words
                report(stepper.step, stepper.rate, "  ".join(words))

            _train(stepper, records, show, profile if is_first_host() else None)
            state = stepper.state
        records.close(state)
    return state


def _train(
    stepper: Stepper, records: Records, show: Callable[[Row], None], profile: str | Path | None
) -> None:
    """Takes the steps. Whatever stops them early, the last good state is saved first."""
    with deferred_signals(records.workdir is not None) as signals:
        while True:
            due = records.next_due(stepper.step)
            traced = profile if stepper.rate or stepper.step + 1 == records.steps else None
            wish = stepper.paced(due - stepper.step)
            wish = min(wish, _PROFILED_STEPS) if traced else wish
            wishes, stops = gather(wish, max(signals, default=0)).T
            if stops.any() or stepper.step == records.steps:
                break
            try:
                with _tracing(traced):
                    stepper.advance(int(wishes.min()))
                sums, count = stepper.tally
                means = as_row({name: total / count for name, total in sums.items()})
                if stepper.step == due:
                    records.keep(stepper, means)
            except (FloatingPointError, CallbackError) as error:
                records.save(stepper)
                raise type(error)(f"{error}{_saved(records)}") from error.__cause__
            profile = None if traced else profile
            show(means)
        records.save(stepper)
    if stops.any():
        raise Stopped(int(stops.max()), f"stopped{_saved(records)}, and the same command resumes")


def _tracing(folder: str | Path | None) -> contextlib.AbstractContextManager[object]:
    if folder is None:
        return contextlib.nullcontext()
    return jax.profiler.trace(folder, create_perfetto_trace=True)


def _saved(records: Records) -> str:
    return f"; step {records.saved_step} is saved in {records.workdir}" if records.workdir else ""
