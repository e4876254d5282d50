"""The `jaxseq` command. Parsing imports nothing heavy, so that help and usage errors are quick."""

import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxseq._support.console import exit_status, sudden_stops
from jaxseq._support.errors import InputError
from jaxseq._support.machine import set_up_jax
from jaxseq._support.scripts import import_script
from jaxseq._support.training_flags import read_flags, training_parser
from jaxseq.cli.flags import make_parser
from jaxseq.experiments import EXPERIMENTS

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    words, statuses = list(sys.argv[1:] if arguments is None else arguments), []

    def command() -> None:
        if (
            words[1:]
            and words[0] == "train"
            and (words[1] in EXPERIMENTS or words[1].endswith(".py"))
        ):
            statuses.append(_train(words[1], words[2:]))
            return
        flags = make_parser().parse_args(words)
        if flags.command == "train":
            raise InputError("the experiment's name must come right after 'train'")
        alone = arguments is None  # The process is this command's own.
        with sudden_stops(), _without_collection() if alone else contextlib.nullcontext():
            set_up_jax()
            module = importlib.import_module(f"jaxseq.cli.{flags.command}")
            from jaxseq._support.traces import keeping_traces
        # A caller's code, or a user's file, may have changed what jaxseq's own code does.
        unchanged = alone and not vars(flags).get("code")
        with keeping_traces() if unchanged else contextlib.nullcontext():
            module.run(flags)
        sys.stdout.flush()

    return exit_status(command) or max(statuses, default=0)


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """For imports. What they make lives on, so the garbage collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _train(experiment: str, arguments: Sequence[str]) -> int:
    name = Path(experiment).stem
    read_flags(training_parser(f"jaxseq train {experiment}", name), arguments)  # Before JAX.
    with sudden_stops():
        set_up_jax()  # Before a user's script, which may start JAX as it is imported.
        from jaxseq.runs import run_script

        if experiment in EXPERIMENTS:
            script = importlib.import_module(f"jaxseq.experiments.{name}")
        else:
            script = import_script(experiment)
    if not all(callable(vars(script).get(x)) for x in ("get_config", "train")):
        wanted = "get_config(preset) and train(config, workdir, init_from)"
        raise InputError(f"{experiment}: a script to train must define {wanted}")
    return run_script(name, script.get_config, script.train, arguments)


def program() -> int:
    """`main` as a process of its own, which need not wait for a search that it has stopped."""
    gc.set_threshold(100_000)  # Tracing makes many objects that live on.
    status = main()
    gc.freeze()  # Nothing needs collecting at exit.
    driver = sys.modules.get("jaxseq.solver.driver")
    # Shutting JAX down takes a while, and only a user's code could leave `solve` with open files.
    is_done = sys.argv[1:2] == ["solve"] and not any(x.startswith("--code") for x in sys.argv)
    if is_done or (driver and driver.work_is_left_running()):
        os._exit(status)
    return status
