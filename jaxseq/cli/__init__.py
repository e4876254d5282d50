"""The `jaxseq` command. Parsing imports nothing heavy, so that help and usage errors are quick."""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from jaxseq.console import Parser, exit_status
from jaxseq.errors import InputError

__all__ = ["main"]

EXPERIMENTS = ("tsp", "convex_hull", "delaunay", "tsp_supervised")
SEARCHES = ("greedy", "beam")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if len(words) > 1 and words[0] == "train" and words[1] in EXPERIMENTS:
        from jaxseq.runs import run_script

        script = importlib.import_module(f"jaxseq.experiments.{words[1]}")
        return run_script(words[1], script.get_config, script.train, words[2:])

    def command() -> None:
        flags = make_parser().parse_args(words)
        if flags.command == "train":
            raise InputError("the experiment's name must come right after 'train'")
        importlib.import_module(f"jaxseq.cli.{flags.command}").run(flags)

    return exit_status(command)


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="jaxseq", description="Train sequence models, and solve with them.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    add = command("train", "Train a model, or resume its run.").add_argument
    add("experiment", choices=EXPERIMENTS, help="its own --help lists its flags and config keys")

    def add_shared(add: Callable[..., object]) -> None:
        add("--search", choices=SEARCHES, help="default: as in the model's paper")
        add("--beam", type=int, metavar="N", help="the beam's width; default: 10")
        add(
            "--constrained",
            action=argparse.BooleanOptionalAction,
            help="allow only well-formed output; default: for tours alone",
        )
        add("--json", action="store_true", help="print one JSON object")
        add("--plot", type=Path, metavar="FILE", help="draw the answer: .png, .svg or .pdf")

    add = command("evaluate", "Measure a model on a test set.").add_argument
    add("model", type=Path, metavar="DIR", help="a run's or a model's folder")
    add("--data", type=Path, metavar="FILE", help="instances; default: the standard test set")
    add("--size", type=int, metavar="N", help="of the standard test set; default: the model's")
    add("--instances", type=int, metavar="N", help="use only the first N")
    add("--reference", choices=["exact", "a1", "a2", "a3"], help="compare tours with this solver's")
    add_shared(add)
    add("--output", type=Path, metavar="FILE", help="write a .csv with a row for each instance")

    add = command("solve", "Solve the instance in a file.").add_argument
    add("file", type=Path, metavar="FILE", help="a TSPLIB file, or a table of x and y")
    add("--problem", choices=["tsp", "convex_hull", "delaunay"], help="default: the model's")
    add("--model", type=Path, metavar="DIR", required=True, help="a run's or a model's folder")
    add("--seed", type=int, metavar="N", help="show the model the points in a random order")
    add_shared(add)
    add("--output", type=Path, metavar="FILE", help="write a TSPLIB .tour, or a data set's .txt")
    return parser
