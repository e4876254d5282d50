"""What a run keeps as it goes: its best weights, its metrics and its checkpoints."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxseq._support.batching import batch_mesh
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather, is_first_host, wait_for_all
from jaxseq.algorithms import TrainState
from jaxseq.training import checkpoints
from jaxseq.training.log import Row, append_metrics, as_row, rewind_metrics, sync_metrics
from jaxseq.training.stepping import Stepper, Tally
from jaxseq.types import Params

Validate = Callable[[Params], ArrayLike | Mapping[str, ArrayLike]]


class _Best(NamedTuple):
    params: Params
    step: int = 0
    score: float | None = None

    def beaten_by(self, score: float) -> bool:
        return self.score is None or score > self.score


@dataclasses.dataclass
class Records:
    """The host's side of `fit`, whose arguments these fields are.

    Every host reads the checkpoint. Only the first validates, writes and calls back.
    """

    steps: int
    workdir: Path | None
    log_every: int
    checkpoint_every: int
    validate: Validate | None
    validate_every: int
    on_best: Callable[[Params, int, float], None] | None
    on_metrics: Callable[[Row], None] | None

    def open(self, state: TrainState) -> tuple[TrainState, Tally | None]:
        """Where to go on from: the latest whole checkpoint, or else the state given."""
        self._best, self._earlier_seconds, tally = _Best(state.params), 0.0, None
        self.validation_score: float | None = None
        self.saved_step: int | None = None
        if self.workdir is None:
            return state, None
        folder = self.workdir / "checkpoints"
        checkpoints.refuse_kept_model(self.workdir)
        if checkpoints.resume_step(folder, self.steps) is not None:
            like = {"state": state, "best": state.params}
            tree, notes = checkpoints.restore_checkpoint(folder, like)
            state, self._earlier_seconds = tree["state"], notes["seconds"]
            self._best = _Best(tree["best"], notes["best_step"], notes["best_score"])
            tally, self.saved_step = Tally(**notes["tally"]), int(state.step)
        if len(set(found := gather(int(state.step))[:, 0].tolist())) > 1:
            raise InputError(f"{folder}: the hosts read different checkpoints, of steps {found}")
        if is_first_host():
            checkpoints.rewind_checkpoints(folder, int(state.step))
            rewind_metrics(self.workdir, int(state.step))
        return state, tally

    def next_due(self, step: int) -> int:
        """The first step after `step` at which to call `keep`."""
        intervals = (self.log_every, self.checkpoint_every, self.validate_every)
        return min(self.steps, *(step + every - step % every for every in intervals))

    def keep(self, stepper: Stepper, means: Row) -> None:
        """Logs a row, and validates and saves a checkpoint if those are due."""
        stepper.restart_tally()
        step, seconds = stepper.step, self._earlier_seconds + stepper.seconds
        row = {"step": step, "seconds": round(seconds, 3), **means}
        on_schedule, last = step % self.validate_every == 0, step == self.steps
        if is_first_host():
            if self.validate and (on_schedule or last):
                row |= self._validated(params := stepper.state.params)
                # A last step off the schedule competes only in `close`, after its checkpoint. So
                # where a run once stopped leaves no trace when it goes on.
                if on_schedule and self._best.beaten_by(row["validation_score"]):
                    self._best = _Best(jax.device_get(params), step, row["validation_score"])
                    if not last:
                        self._announce()
            if self.workdir is not None:
                append_metrics(self.workdir, row)
            if self.on_metrics:
                self.on_metrics(row)
        if step % self.checkpoint_every == 0 or last:
            self.save(stepper)

    def save(self, stepper: Stepper) -> None:
        """Writes a checkpoint, unless this step has one."""
        if self.workdir is None or stepper.step == self.saved_step:
            return
        if is_first_host():
            notes = {
                "best_step": self._best.step,
                "best_score": self._best.score,
                "seconds": self._earlier_seconds + stepper.seconds,
                "tally": jax.tree.map(lambda x: np.asarray(x).tolist(), stepper.tally._asdict()),
            }
            tree = {"state": stepper.state, "best": self._best.params}
            sync_metrics(self.workdir)
            checkpoints.save_checkpoint(self.workdir / "checkpoints", stepper.step, tree, notes)
        wait_for_all()
        self.saved_step = stepper.step

    def close(self, state: TrainState) -> None:
        """Announces the best weights of the whole run, given its last state."""
        if self.validate and is_first_host():
            if (score := self.validation_score) is None:  # The run was complete when it was opened.
                score = self._validated(state.params)["validation_score"]
            if self._best.beaten_by(score):
                self._best = _Best(state.params, self.steps, score)
            self._announce()
        wait_for_all()

    def _validated(self, params: Params) -> Row:
        assert self.validate
        with jax.set_mesh(batch_mesh()):
            found = self.validate(params)
        row = as_row(found if isinstance(found, Mapping) else {"validation_score": found})
        self.validation_score = row["validation_score"]
        return row

    def _announce(self) -> None:
        if self.on_best and self._best.score is not None:
            self.on_best(self._best.params, self._best.step, self._best.score)
