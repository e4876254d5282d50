"""The `jaxseq` command. Parsing imports nothing heavy, so that help and usage errors are quick."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxseq._support.console import Parser, exit_status, installed_version, keep_compiled_programs
from jaxseq._support.errors import InputError
from jaxseq._support.training_flags import read_flags, training_parser
from jaxseq.deadlines import work_is_left_running
from jaxseq.names import DECIMAL_MARKS, EXPERIMENTS, PROBLEMS, SEARCHES, SOLVERS

__all__ = ["main"]

# name: type, placeholder, help
_SEARCH_OPTIONS = {
    "seconds": (float, "S", "stop the search about then, as Ctrl-C does, and give its best"),
    "seed": (int, "N", "of sampling; solve also shows the model the input in a random order"),
    "beam": (int, "N", "the beam's width; default: 10"),
    "samples": (int, "K", "solutions to draw, or pieces to rebuild; default: see the manual"),
    "batch_size": (int, "B", "solutions drawn at once; default: 128, and fewer on large inputs"),
    "temperature": (float, "T", "of the sampling; default: 1"),
    "learning_rate": (float, "R", "of active search; default: 2e-4, and 1e-3 from scratch"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if len(words) > 1 and words[0] == "train" and words[1] in EXPERIMENTS:
        return _train(words[1], words[2:])

    def command() -> None:
        flags = make_parser().parse_args(words)
        if flags.command == "train":
            raise InputError("the experiment's name must come right after 'train'")
        importlib.import_module(f"jaxseq.cli.{flags.command}").run(flags)
        sys.stdout.flush()

    return exit_status(command)


def _train(name: str, arguments: Sequence[str]) -> int:
    parser = training_parser(f"jaxseq train {name}", name)
    if status := exit_status(lambda: read_flags(parser, arguments)):  # Before JAX is imported.
        return status
    from jaxseq.runs import run_script

    script = importlib.import_module(f"jaxseq.experiments.{name}")
    return run_script(name, script.get_config, script.train, arguments)


def program() -> int:
    """`main` as a process of its own, which need not wait for a search that it has stopped."""
    if sys.argv[1:2] != ["train"]:
        keep_compiled_programs()
    gc.set_threshold(100_000)  # Importing and tracing make many objects that live on.
    status = main()
    gc.freeze()  # Nothing needs collecting at exit.
    if work_is_left_running():
        os._exit(status)
    return status


def search_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The flags that are arguments of `choose_decoding`."""
    names = ["search", "constrained", "from_scratch", "polish", *_SEARCH_OPTIONS]
    return {name: getattr(flags, name) for name in names}


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="jaxseq", description="Train sequence models, and solve with them.")
    parser.add_argument("--version", action="version", version=installed_version("jaxseq"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    train = command("train", "Train a model, or resume its run.")
    train.formatter_class = argparse.RawDescriptionHelpFormatter
    train.epilog = "\n".join(f"{name:<16}{summary}" for name, summary in EXPERIMENTS.items())
    text = "one of those below; its own --help lists its flags and config keys"
    train.add_argument("experiment", choices=EXPERIMENTS, metavar="EXPERIMENT", help=text)

    def add_shared(add: Callable[..., object]) -> None:
        add("--capacity", metavar="C", help="of a knapsack; a table needs it")
        add("--columns", metavar="A,B,...", help="what a table's columns hold, as in name,lat,lon")
        add(
            "--decimal", choices=DECIMAL_MARKS, help="a table's mark, if its numbers do not show it"
        )
        add("--search", choices=SEARCHES, help="default: the model's usual one")
        for name, (kind, placeholder, text) in _SEARCH_OPTIONS.items():
            add(f"--{name.replace('_', '-')}", type=kind, metavar=placeholder, help=text)
        add("--from-scratch", action="store_true", help="active search from fresh weights")
        add("--polish", action="store_true", help="then 2-opt and Or-opt, reported apart")
        add(
            "--constrained",
            action=argparse.BooleanOptionalAction,
            help="allow only well-formed output; default: not for hulls and triangles",
        )
        add("--json", action="store_true", help="print JSON")
        add("--plot", type=Path, metavar="FILE", help="draw the answer: .png, .svg or .pdf")

    models = "a run's or a model's folder, or a shipped model's name; several for greedy@k"
    bonus = "for text, added to a beam's log-probability for each token; default: 0"
    solvers = "; ".join(f"{problem}: {', '.join(names)}" for problem, names in SOLVERS.items())
    add = command("evaluate", "Measure a model on a test set.").add_argument
    add("model", type=Path, metavar="DIR", nargs="+", help=models)
    add("--data", type=Path, metavar="FILE", help="instances; default: the standard test set")
    add("--size", type=int, metavar="N", help="of the standard test set; default: the model's")
    add("--instances", type=int, metavar="N", help="use only the first N")
    add("--reference", metavar="SOLVER", help=f"what the gap is to, or none ({solvers})")
    add("--baseline", metavar="SOLVER", action="append", help="measure it too; may be repeated")
    add("--split", choices=["test", "validation"], help="of a text model's corpus; default: test")
    add("--length-bonus", type=float, metavar="B", help=bonus)
    add_shared(add)
    add("--output", type=Path, metavar="FILE", help="write a .csv with a row for each instance")

    add = command("solve", "Solve the instance in a file.").add_argument
    inputs = "a table, a TSPLIB, CVRPLIB or knapsack file, or - for standard input"
    add("file", type=Path, metavar="FILE", help=inputs)
    add("--problem", choices=PROBLEMS, help="default: the model's, or else the file's")
    add("--model", type=Path, metavar="DIR", action="append", help=f"{models}; default: shipped")
    add_shared(add)
    outputs = "a .csv, a .json, a TSPLIB .tour, a data set's .txt or a .sol of routes"
    add("--output", type=Path, metavar="FILE", help=f"write {outputs}")

    add = command("generate", "Correct or translate text, a line for a line.").add_argument
    add("model", type=Path, metavar="MODEL", help="a run's or a model's folder, or spelling")
    add("--input", type=Path, metavar="FILE", help="default: standard input")
    add("--encoding", metavar="NAME", help="of text that is not Unicode, as in cp1251")
    add("--beam", type=int, default=1, metavar="N", help="the beam's width; default: 1, greedy")
    add("--length-bonus", type=float, default=0.0, metavar="B", help=bonus)

    add = command("export", "Write a model's greedy decoder, for JAX alone to run.").add_argument
    add("model", type=Path, metavar="MODEL", help="a run's or a model's folder, or a shipped name")
    add("--output", type=Path, metavar="FILE", required=True, help="the .jax file to write")
    add("--size", type=int, metavar="N", help="that instances are padded to; default: the model's")
    return parser
