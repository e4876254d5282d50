"""Every `paper` preset and every search, compiled for H100s that need not be there."""

import contextlib
import functools
import importlib
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import joblib
import optax

from benchmarks import records
from benchmarks.records import Record
from benchmarks.speed import h100
from jaxseq import search
from jaxseq.experiments import EXPERIMENTS
from jaxseq.runs import hot_paths
from jaxseq.training.stepping import Stepper

CARDS = (1, 4)
# Less data, which changes no step. A real run also holds its whole training set on the card.
LESS = {"examples": 512, "instances": 2, "searched": 2, "searched_samples": 8, "labels": "a1"}
LESS |= {"validation_size": 4, "exact_up_to": 0}
CORPORA = {"spelling": "lm1b", "translation": "multi30k", "typos": "lm1b"}
SETTINGS: dict[str, dict[str, Any]] = {f"tsp size={n}": {"size": n} for n in (50, 100)}


def preset(name: str, data: Path, cards: tuple[int, ...] = CARDS) -> Record:
    """Each phase's step, for each number of cards. Nothing is trained."""
    experiment, found = name.split()[0], {}
    script = importlib.import_module(f"jaxseq.experiments.{experiment}")
    config = script.get_config("paper")
    config.update({key: x for key, x in LESS.items() if key in config} | SETTINGS.get(name, {}))
    config.update({"data": str(data / CORPORA[name])} if name in CORPORA else {})

    def fit(algorithm: Any, state: Any, batches: Any, _: int, key: Any, **options: Any) -> Any:
        stepper, phase = Stepper(algorithm, batches, key, state), options["workdir"].name
        found[phase] = {n: h100.measure(stepper.trace(h100.cards(n))) for n in cards}
        options["on_best"](state.params, 0, 0.0)
        return state

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("jaxseq.training.fit", fit),
        mock.patch("jaxseq.runs.phases.draw_curves", side_effect=StopIteration),
        contextlib.suppress(StopIteration),
    ):
        script.train(config, Path(folder, "last"))
    return found


def searches() -> dict[str, hot_paths.HotPath]:
    """Those of `jaxseq check`, and the others that run on an accelerator, for one batch."""
    key, adam = jax.random.key(0), optax.adam(1e-4)
    alone = functools.partial(hot_paths.search_path, count=1, episodes=128, shared=False)
    return hot_paths.search_paths() | {
        "active search": alone(
            "tsp_pointer", lambda *x: search.active_search(*x, key, 128, adam)[0]
        ),
        "every start": hot_paths.search_path("tsp_attention", search.multistart, 128, 400),
        "efficient active search": alone(
            "tsp_attention", lambda *x: search.efficient_active_search(*x, key, 128, adam)[0]
        ),
    }


def searched(name: str) -> Record:
    path, found = searches()[name], {}
    shapes = jax.eval_shape(path.arguments)
    for count in CARDS:
        mesh = h100.cards(count)
        everywhere = jax.NamedSharding(mesh, jax.P())
        arguments = jax.tree.map(lambda x, at=everywhere: x.update(sharding=at), shapes)
        with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
            found[count] = h100.measure(jax.jit(path.function).trace(*arguments))
    return {"last": found}


def h100_programs(data: Path, only: str = "") -> Record:
    """The kernel launches and memory of each `paper` preset's step, and of each search.

    Run it with JAX_PLATFORMS=cpu and XLA's CUDA compiler, as benchmarks/speed/h100.py says. DATA
    holds lm1b/ and multi30k/. `finetune` is left out, as its program calls the host.
    """
    names = [x for x in (*EXPERIMENTS, *SETTINGS) if x != "finetune"]
    jobs = {x: joblib.delayed(preset)(x, data) for x in names if only in x}
    jobs |= {x: joblib.delayed(searched)(x) for x in searches() if only in x}
    found = joblib.Parallel(-1)(jobs.values())
    return records.origin() | {"programs": dict(zip(jobs, found, strict=True))}
