"""Time and memory at ten times the usual work."""

import functools
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

from benchmarks.peers.jaxseq_worker import pointer_network
from benchmarks.peers.rules import peak_mib
from benchmarks.records import Record
from jaxseq._support.batching import batch_mesh
from jaxseq._support.machine import use_all_cores
from jaxseq.experiments import translation, tsp
from jaxseq.search import sample_search
from jaxseq.training import read_metrics


def batch(size: int, folder: Path) -> float:
    """The seconds of a step of the `paper` preset on TSP20."""
    config = tsp.get_config("paper")
    config.update(batch_size=size, steps=6, log_every=1, validation_size=8)
    tsp.train(config, folder)
    return float(np.median(np.diff([row["seconds"] for row in read_metrics(folder)])))


def samples(count: int, _: Path) -> float:
    """The seconds to sample one instance of TSP20 with that preset's network, once compiled."""
    key, model = jax.random.key(0), pointer_network(20)
    search = functools.partial(sample_search, *model, model[2].generate(key), samples=count)
    with jax.set_mesh(batch_mesh()):
        compiled, began = jax.jit(search).lower(key).compile(), time.perf_counter()
        jax.block_until_ready(compiled(key))
    return time.perf_counter() - began


def corpus(pairs: int, folder: Path) -> float:
    """The seconds to read so many pairs of 13 random words, compile and take two steps."""
    rng = np.random.default_rng(0)
    for language in ("de", "en"):
        with (folder / f"pairs.{language}").open("w") as file:
            for words in rng.integers(4000, size=(pairs, 13), dtype=np.int16):
                print(*(f"w{word}" for word in words), file=file)
    config, began = translation.get_config("quick"), time.perf_counter()
    config.update(data=str(folder / "pairs"), algorithm="likelihood", validation_size=8)
    config.update(likelihood_steps=0, steps=2)
    translation.train(config, folder / "run")
    return time.perf_counter() - began


CASES = {batch: (128, 1280), samples: (1280, 12_800, 1_280_000), corpus: (29_000, 290_000)}


def measure(case: Callable[[int, Path], float], amount: int) -> Record:
    """Runs one case in this process."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = round(case(amount, Path(folder)), 3)
    return {case.__name__: amount, "seconds": seconds, "peak_mib": peak_mib()}


def scaling() -> Record:
    """Time and memory as the batch, the samples and the corpus grow, each in a fresh process."""
    cases = [(case, amount) for case, amounts in CASES.items() for amount in amounts]
    with multiprocessing.get_context("spawn").Pool(1, use_all_cores, maxtasksperchild=1) as pool:
        return {"results": pool.starmap(measure, cases, chunksize=1)}
