"""Every `paper` preset and every search, compiled for H100s that need not be there."""

import contextlib
import importlib
import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import jax
import numpy as np
import optax

from benchmarks import records
from benchmarks.records import Record
from benchmarks.speed import h100
from jaxseq import search
from jaxseq.cli.checked_programs import HotPath, search_path, search_paths
from jaxseq.experiments import EXPERIMENTS
from jaxseq.runs.config import apply_overrides
from jaxseq.training.stepping import Stepper

CARDS = (1, 4)
# Less data, which changes no step. A real run also holds its whole training set on the card.
LESS = {"examples": 512, "instances": 2, "searched": 2, "searched_samples": 8, "labels": "a1"}
LESS |= {"validation_size": 4, "exact_up_to": 0, "buckets": 1, "rounds": 2}
LARGER = ("tsp paper size=50", "tsp paper size=100", "tsp gpu size=100", "spelling paper length=30")


def largest_corpus(folder: Path) -> str:
    """The vocabularies of IWSLT 2014, 32,009 and 22,822 words, in lines of the longest length."""
    for language, size in (("de", 32_009), ("en", 22_822)):
        lines = (np.arange(3000 * 50) % size).reshape(-1, 50)
        (folder / f"own.{language}").write_text("\n".join(" ".join(map(str, x)) for x in lines))
    return str(folder / "own")


def script_of(experiment: str) -> ModuleType:
    return importlib.import_module(f"jaxseq.experiments.{experiment}")


def preset(name: str, cards: tuple[int, ...] = CARDS) -> Record:
    """Each phase's step on each number of cards, for `EXPERIMENT PRESET KEY=VALUE...`."""
    (experiment, chosen, *changes), found = name.split(), {}
    config = script_of(experiment).get_config(chosen)
    config.update({key: x for key, x in LESS.items() if key in config})
    apply_overrides(config, dict(x.split("=") for x in changes))

    def fit(algorithm: Any, state: Any, batches: Any, _: int, key: Any, **options: Any) -> Any:
        stepper, phase = Stepper(algorithm, batches, key, state), options["workdir"].name
        found[phase] = {n: h100.measure(stepper.trace(h100.cards(n))) for n in cards}
        options["on_best"](state.params, 0, 0.0)
        return state

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("jaxseq.training.fit", fit),
        mock.patch("jaxseq.runs.phases.draw_curves", side_effect=StopIteration),
        mock.patch("jaxseq.runs.folder.refuse_kept_model"),  # No phase leaves a checkpoint.
        contextlib.suppress(StopIteration),
    ):
        config.data = largest_corpus(Path(folder)) if "min_count" in config else ""
        script_of(experiment).train(config, Path(folder, "last"))
    return found


def presets() -> Iterator[str]:
    for experiment, chosen in itertools.product(EXPERIMENTS, ("paper", "gpu")):
        with contextlib.suppress(KeyError):
            if script_of(experiment).get_config(chosen) and experiment != "finetune":
                yield f"{experiment} {chosen}"


def searches() -> dict[str, HotPath]:
    """Those of `jaxseq check`, and the others that run on an accelerator."""

    def learning(find: Callable[..., Any], model: str) -> HotPath:
        """Two batches, or the compiler would drop the update."""
        options = {"key": jax.random.key(0), "samples": 256, "optimizer": optax.adam(1e-4)}
        return search_path(model, lambda *x: find(*x, **options)[0], 1, 256, shared=False)

    return search_paths() | {
        "active search": learning(search.active_search, "tsp_pointer"),
        "every start": search_path("tsp_attention", search.multistart, 128, 400),
        "efficient active search": learning(search.efficient_active_search, "tsp_attention"),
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


def h100_programs(only: str = "") -> None:
    """The kernel launches and memory of each `paper` and `gpu` preset's step, and of each search.

    Run it with JAX_PLATFORMS=cpu and XLA's CUDA compiler, as benchmarks/speed/h100.py says. It
    leaves out `finetune`, whose program calls the host, and what the record holds already.
    """
    for names, measure in (((*presets(), *LARGER), preset), (searches(), searched)):
        for name in (x for x in names if only in x):
            records.once("h100_programs", ["programs", name], measure, name)
