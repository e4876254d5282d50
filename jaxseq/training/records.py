"""What a run keeps as it goes: its best weights, its metrics and its checkpoints."""

import dataclasses
import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.typing import ArrayLike

from jaxseq._support.batching import batch_mesh
from jaxseq._support.callbacks import raising_failures
from jaxseq._support.errors import InputError
from jaxseq._support.hosts import gather, is_first_host, wait_for_all
from jaxseq.algorithms import TrainState
from jaxseq.training import checkpoints
from jaxseq.training.log import Row, append_metrics, as_row, rewind_metrics, sync_metrics
from jaxseq.training.stepping import Stepper, Tally
from jaxseq.types import Params

Validate = Callable[[Params], ArrayLike | Mapping[str, ArrayLike]]
_log = logging.getLogger(__name__)


class _Best(NamedTuple):
    params: Params
    step: int = 0
    score: float | None = None  # None until these weights are validated.

    def beaten_by(self, score: float) -> bool:
        """NaN beats only NaN. Trained weights win a tie with the first ones."""
        if self.score is None or math.isnan(self.score):
            return True
        return score > self.score or (score == self.score and self.step == 0)


def _rank(row: Row) -> float:
    """A sweep counts by its best model, which the others' scores must not hide."""
    return float(np.fmax.reduce(row.get("validation_score_each", [row["validation_score"]])))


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
        """Where to go on from: the latest whole checkpoint, or else the state given.

        The first weights are validated, so that no run ends with a worse model than it began with.
        """
        self._best, self._earlier_seconds = _Best(state.params), 0.0
        self.validation: Row | None = None  # The latest of this process's own steps.
        self.saved_step: int | None = None
        state, tally = self._restored(state)
        self._announced_step: int | None = self._best.step or None
        if self._best.score is None and (row := self._validated(self._best.params)):
            self._best = self._best._replace(score=_rank(row))
        return state, tally

    def _restored(self, state: TrainState) -> tuple[TrainState, Tally | None]:
        if self.workdir is None:
            return state, None
        tally = None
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
        if on_schedule or last:
            self.validation = self._validated(stepper.state.params)
            row |= self.validation
        if is_first_host():
            # A last step off the schedule competes only in `close`, after its checkpoint. So where
            # a run once stopped leaves no trace when it goes on.
            if self.validate and on_schedule:
                self._compete(stepper.state.params, step, row)
                if not last and self._best.step != self._announced_step:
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
        if self.validation is None:  # The run was complete when it was opened.
            self.validation = self._validated(state.params)
        if self.validation:
            self._compete(state.params, self.steps, self.validation)
            if math.isnan(self._best.score or 0):
                _log.warning("every validation score was NaN, so the last weights are kept")
            self._announce(even_nan=True)
        wait_for_all()

    def _validated(self, params: Params) -> Row:
        """The figures on the first host, and none on the others."""
        with raising_failures(all_hosts=True), jax.set_mesh(mesh := batch_mesh()):
            if not (self.validate and is_first_host()):
                return {}
            # Placed alike, the first weights and the later ones share one compiled program.
            found = self.validate(jax.device_put(params, NamedSharding(mesh, jax.P())))
            return as_row(found if isinstance(found, Mapping) else {"validation_score": found})

    def _compete(self, params: Params, step: int, row: Row) -> None:
        if self._best.beaten_by(_rank(row)):
            self._best = _Best(jax.device_get(params), step, _rank(row))

    def _announce(self, even_nan: bool = False) -> None:
        params, step, score = self._best
        if self.on_best and score is not None and (even_nan or not math.isnan(score)):
            self.on_best(params, step, score)
            self._announced_step = step
