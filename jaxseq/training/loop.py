"""The one training loop."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
from jax import Array

from jaxseq.algorithms import Algorithm, TrainState
from jaxseq.batching import batch_mesh
from jaxseq.training.batches import Batches
from jaxseq.training.checkpoints import restore_checkpoint, resume_step, save_checkpoint
from jaxseq.training.log import append_metrics, rewind_metrics
from jaxseq.training.progress import progress_bar
from jaxseq.training.stepping import Stepper, replicate
from jaxseq.types import Params


class _Best(NamedTuple):
    params: Params
    step: int = 0
    score: float | None = None


def _describe_score(score: float) -> str:
    return f"score {score:.3f}"


def fit(
    algorithm: Algorithm,
    state: TrainState,
    batches: Batches,
    steps: int,
    key: Array,
    *,
    workdir: str | Path | None = None,
    log_every: int = 100,
    checkpoint_every: int = 1000,
    validate: Callable[[Params], float | Array] | None = None,
    validate_every: int = 1000,
    on_best: Callable[[Params, int, float], None] | None = None,
    progress: bool = True,
    describe_score: Callable[[float], str] = _describe_score,
) -> TrainState:
    """Trains until `state.step` is `steps`, with each batch shared among all devices.

    A step's randomness follows from `key` and the step's number alone. So on the same CPU devices,
    a run that was stopped and resumed ends with the same bits as one that was not.

    Args:
        algorithm: what to do with a batch.
        state: from `algorithm.init`. It is left as it is.
        batches: maps (step, key) to a batch. It is compiled together with the update.
        steps: the step to stop at.
        key: the source of all randomness.
        workdir: where to keep `metrics.jsonl` and `checkpoints/`. If it holds a checkpoint,
            training resumes from there. None keeps nothing.
        log_every: steps between rows of metrics. A row holds their means since the row before.
        checkpoint_every: steps between checkpoints. The last step gets one too.
        validate: maps the policy's weights to a score; higher is better.
        validate_every: steps between calls of `validate`. The last step gets one too.
        on_best: is given the weights, step and score of each new best validation, and those of
            the run's best once more at the end.
        progress: whether to show progress on standard error.
        describe_score: words a score for the progress bar.

    Returns:
        The last state.

    Raises:
        FloatingPointError: if a metric is not finite. Nothing after that is saved.
        InputError: if the checkpoint in `workdir` does not fit `state`, or is past `steps`.
    """
    intervals = (log_every, checkpoint_every, validate_every)
    if min(intervals) < 1:
        raise ValueError("log_every, checkpoint_every and validate_every must be at least 1")
    workdir = None if workdir is None else Path(workdir)
    state, best, earlier_seconds = _resume(workdir, state, steps)
    step, last_score = int(state.step), None

    with jax.set_mesh(batch_mesh()):
        state = replicate(state)
        with progress_bar(step, steps, progress and step < steps) as report:
            if step < steps:
                stepper = Stepper(algorithm, batches, key, state)
            while step < steps:
                stop = min(steps, *(step + every - step % every for every in intervals))
                state = stepper.advance(state, stop - step)
                step = _checked_step(state, step, means := stepper.means())

                if step == stop:
                    seconds = earlier_seconds + stepper.seconds
                    row = {"step": step, "seconds": round(seconds, 3), **stepper.take_means()}
                    if validate and (step % validate_every == 0 or step == steps):
                        row["validation_score"] = last_score = float(validate(state.params))
                        # A last step that is off the schedule stays out of the checkpoint's best,
                        # so that where a run once stopped leaves no trace when it goes on.
                        if step % validate_every == 0:
                            best = _better(best, _Best(state.params, step, last_score))
                        if on_best and best.step == step and step < steps:
                            on_best(best.params, step, last_score)
                    if workdir:
                        append_metrics(workdir, row)
                    if workdir and (step % checkpoint_every == 0 or step == steps):
                        _checkpoint(workdir, state, best, seconds)

                status = describe_score(means["score"]) if "score" in means else ""
                if last_score is not None:
                    status += f"  validation {describe_score(last_score)}"
                report(step, stepper.rate, status)

        if validate and on_best:
            last_score = float(validate(state.params)) if last_score is None else last_score
            best = _better(best, _Best(state.params, step, last_score))
    if on_best and best.score is not None:
        on_best(best.params, best.step, best.score)
    return state


def _checked_step(state: TrainState, before: int, means: dict[str, float]) -> int:
    step = int(state.step)
    if step <= before:
        raise ValueError("the algorithm's update must add 1 to state.step")
    for name, value in means.items():
        if not math.isfinite(value):
            raise FloatingPointError(f"{name} became {value} between steps {before} and {step}")
    return step


def _better(best: _Best, candidate: _Best) -> _Best:
    if candidate.score is None or (best.score is not None and not candidate.score > best.score):
        return best
    return candidate._replace(params=replicate(candidate.params))  # The state's will be donated.


def _checkpoint(workdir: Path, state: TrainState, best: _Best, seconds: float) -> None:
    notes = {"best_step": best.step, "best_score": best.score, "seconds": seconds}
    tree = {"state": state, "best": best.params}
    save_checkpoint(workdir / "checkpoints", int(state.step), tree, notes)


def _resume(workdir: Path | None, state: TrainState, steps: int) -> tuple[TrainState, _Best, float]:
    """The state to go on from, the best weights so far and the seconds spent on them."""
    best, seconds = _Best(state.params), 0.0
    if workdir is None:
        return state, best, seconds
    if (step := resume_step(workdir / "checkpoints", steps)) is not None:
        like = {"state": state, "best": best.params}
        tree, notes = restore_checkpoint(workdir / "checkpoints", step, like)
        state, seconds = tree["state"], notes["seconds"]
        best = _Best(tree["best"], notes["best_step"], notes["best_score"])
    workdir.mkdir(parents=True, exist_ok=True)
    rewind_metrics(workdir, int(state.step))
    return state, best, seconds
