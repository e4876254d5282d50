"""What a run keeps as it goes: its best weights, its metrics and its checkpoints."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxseq.algorithms import TrainState
from jaxseq.training.checkpoints import restore_checkpoint, resume_step, save_checkpoint
from jaxseq.training.log import append_metrics, rewind_metrics
from jaxseq.types import Params

Validate = Callable[[Params], float | Array | Mapping[str, float]]


class _Best(NamedTuple):
    params: Params
    step: int = 0
    score: float | None = None

    def beaten_by(self, score: float) -> bool:
        return self.score is None or score > self.score


@dataclasses.dataclass
class Records:
    """The host's side of `fit`, whose arguments these fields are."""

    steps: int
    workdir: Path | None
    log_every: int
    checkpoint_every: int
    validate: Validate | None
    validate_every: int
    on_best: Callable[[Params, int, float], None] | None

    def open(self, state: TrainState) -> TrainState:
        """Returns the state to go on from: the latest checkpoint's, or else the one given."""
        self._best, self._earlier_seconds = _Best(state.params), 0.0
        self.validation_score: float | None = None
        if self.workdir is None:
            return state
        folder = self.workdir / "checkpoints"
        if (step := resume_step(folder, self.steps)) is not None:
            tree, notes = restore_checkpoint(folder, step, {"state": state, "best": state.params})
            state, self._earlier_seconds = tree["state"], notes["seconds"]
            self._best = _Best(tree["best"], notes["best_step"], notes["best_score"])
        self.workdir.mkdir(parents=True, exist_ok=True)
        rewind_metrics(self.workdir, int(state.step))
        return state

    def next_due(self, step: int) -> int:
        """The first step after `step` at which to call `keep`."""
        intervals = (self.log_every, self.checkpoint_every, self.validate_every)
        return min(self.steps, *(step + every - step % every for every in intervals))

    def keep(self, state: TrainState, metrics: dict[str, float], seconds: float) -> None:
        """Logs a row, and validates and saves a checkpoint if those are due."""
        step, seconds = int(state.step), self._earlier_seconds + seconds
        row = {"step": step, "seconds": round(seconds, 3), **metrics}
        on_schedule, last = step % self.validate_every == 0, step == self.steps
        if self.validate and (on_schedule or last):
            row |= _figures(self.validate, state.params)
            self.validation_score = row["validation_score"]
            # A last step off the schedule competes only in `close`, after its checkpoint. So where
            # a run once stopped leaves no trace when it goes on.
            if on_schedule and self._best.beaten_by(self.validation_score):
                params = jax.tree.map(np.array, state.params)  # The next step consumes them.
                self._best = _Best(params, step, self.validation_score)
                if not last:
                    self._announce()
        if self.workdir is None:
            return
        append_metrics(self.workdir, row)
        if step % self.checkpoint_every == 0 or last:
            notes = {"best_step": self._best.step, "best_score": self._best.score}
            tree = {"state": state, "best": self._best.params}
            save_checkpoint(self.workdir / "checkpoints", step, tree, notes | {"seconds": seconds})

    def close(self, state: TrainState) -> None:
        """Announces the best weights of the whole run, given its last state."""
        if self.validate is None:
            return
        if self.validation_score is None:  # The run was complete when it was opened.
            self.validation_score = _figures(self.validate, state.params)["validation_score"]
        if self._best.beaten_by(self.validation_score):
            self._best = _Best(state.params, self.steps, self.validation_score)
        self._announce()

    def _announce(self) -> None:
        if self.on_best and self._best.score is not None:
            self.on_best(self._best.params, self._best.step, self._best.score)


def _figures(validate: Validate, params: Params) -> dict[str, float]:
    found = validate(params)
    named = found if isinstance(found, Mapping) else {"validation_score": found}
    return {name: float(value) for name, value in named.items()}
