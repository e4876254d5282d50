"""A script's run, from its checks to its saved model and its learning curve."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxseq import training
from jaxseq.algorithms import Algorithm, TrainState, with_frozen
from jaxseq.algorithms.baselines import BaselineState
from jaxseq.models.saving import Model, load_model
from jaxseq.networks import Policy
from jaxseq.problems import Problem
from jaxseq.runs import critics, folder, phases
from jaxseq.runs.data import any_instance
from jaxseq.runs.keys import check_shared
from jaxseq.types import Params

MakeAlgorithm = Callable[[ConfigDict, Any, Any, Any], Algorithm]


class Run:
    """One policy that learns one problem, in a folder.

    Making it checks the config, the folder and `init_from`, and writes nothing. So make it before
    any slow preparation of data. If the key `baseline` is "critic", that network is saved beside
    the model, and starts from the one in `init_from`.

    Attributes:
        policy: the one given, with the config's `bfloat16` and `remat`.
        measure: names the score in the progress bar and the curve.
        scale: turns a score into that measure. It is -1 for a cost.
        frozen: weights that do not train, as for `algorithms.with_frozen`. All others here, and
            those that validation is given, are the rest. With any dictionary here, the script
            reads `init_from` itself, and calls `start_from`.
        resuming: whether the last phase has a checkpoint.
        first_weights: maps a key to the weights that the next phase starts from.
        save: writes a model's folder. See `model_saver`.
    """

    def __init__(
        self,
        config: ConfigDict,
        workdir: Path,
        init_from: Path | None,
        problem: Problem,
        policy: Policy,
        measure: str = "score",
        scale: float = 1.0,
        frozen: Params | None = None,
    ) -> None:
        check_shared(config)
        self.config, self.workdir, self.init_from = config, workdir, init_from
        self.problem, self.policy = problem, phases.training_policy(config, policy)
        self.measure, self.scale, self.frozen = measure, scale, frozen or {}
        self.resuming = folder.check_folder(workdir, config, init_from) is not None
        example = any_instance(config, problem)
        origin = init_from if frozen is None else None
        self.first_weights = folder.first_weights(self.policy, problem, example, workdir, origin)
        self.save = folder.model_saver(self.policy, problem)
        self._keeps_critic, self._critic = config.get("baseline") == "critic", None
        if self._keeps_critic and origin and not self.resuming:
            self._critic = critics.load_critic(origin, None)

    def start_from(self, params: Params) -> None:
        """Gives the next phase these weights."""
        self.first_weights = lambda _: params

    def fit(
        self,
        make_algorithm: MakeAlgorithm,
        batches: training.Batches | training.Buckets,
        validation: Any,
        key: jax.Array | None = None,
    ) -> TrainState:
        """Trains the only phase or the last, keeps its best weights, and draws `curve.png`.

        Args:
            make_algorithm: maps (the phase's config, policy, problem, learning rate) to it.
            batches: as for `training.fit`.
            validation: instances to decode greedily, or a `validate` for `training.fit`.
            key: by default, that of the config's `seed`.
        """
        config = self.config
        last = phases.last_phase(config) if "final_learning_rate" in config else config
        key = jax.random.key(config.seed) if key is None else key
        state = self._fit(last, self.workdir, make_algorithm, batches, validation, key)
        critic = BaselineState.network_in(state.extra) if self._keeps_critic else None
        if critic and not phases.is_sweep(config):
            critics.save_critic(self.workdir, critic)
        phases.draw_curves(config, self.workdir, self.measure, lambda score: self.scale * score)
        print(f"{self.workdir}: the best model is in model/, the run in curve.png")
        return state

    def fit_first(self, name: str, *arguments: Any, **changes: float) -> TrainState:
        """Trains an earlier phase in the folder `name`. The next starts from its best weights.

        It takes all four arguments of `fit`, and the keys that differ in this phase, as `steps`.
        """
        print(f"phase: {name}", file=sys.stderr)
        config = phases.first_phase(self.config, **changes)
        state = self._fit(config, self.workdir / name, *arguments)
        self.start_from({k: x for k, x in self.best(name).params.items() if k not in self.frozen})
        return state

    def best(self, phase: str = "") -> Model:
        """The saved model of the last phase, or of an earlier one."""
        return load_model(self.workdir / phase, policy=self.policy, problem=self.problem)

    def _fit(
        self,
        config: ConfigDict,
        workdir: Path,
        make_algorithm: MakeAlgorithm,
        batches: training.Batches | training.Buckets,
        validate: Any,
        key: jax.Array,
    ) -> TrainState:
        parts = self.policy, self.problem
        if not callable(validate):
            forced_starts = config.get("algorithm") == "pomo"
            validate = training.greedy_validation(*parts, validate, multistart=forced_starts)

        def at_rate(rate: Any) -> Algorithm:
            def make(policy: Policy) -> Algorithm:
                made = make_algorithm(config, policy, self.problem, rate)
                return critics.with_baseline_network(made, self._critic) if self._critic else made

            return with_frozen(make, self.policy, self.frozen) if self.frozen else make(self.policy)

        folder.start_run(self.workdir, self.config, self.init_from)
        return phases.fit_phase(
            config,
            workdir,
            at_rate,
            self.first_weights,
            batches,
            key,
            validate,
            self.save,
            lambda score: f"{self.measure} {self.scale * score:.4g}",
        )
