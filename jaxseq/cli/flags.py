"""The flags of every command."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxseq._support.console import Parser
from jaxseq._support.machine import installed_version
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq.experiments import EXPERIMENTS
from jaxseq.solver.searches import OPTIONS, SEARCHES, Option
from jaxseq.tasks import TASKS


def _flag(option: Option) -> dict[str, Any]:
    if option.kind is bool:
        return {"action": "store_true", "help": option.help}
    return {
        "type": option.kind,
        "nargs": option.count,
        "metavar": option.placeholder,
        "help": option.help,
    }


# For each flag of both `solve` and `evaluate`, the keyword arguments of `add_argument`.
_SHARED = {
    **READING_OPTIONS,
    "search": {"choices": SEARCHES, "help": "default: the model's usual one"},
    **{name: _flag(option) for name, option in OPTIONS.items()},
    "constrained": {
        "action": argparse.BooleanOptionalAction,
        "help": "allow only well-formed output; default: as in the model's paper",
    },
}


def shared_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The flags that are keyword arguments of both `solve` and `evaluate`."""
    return {name: getattr(flags, name) for name in [*_SHARED, "code"]}


def test_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The further keyword arguments of both `evaluate` and `compare`."""
    names = "problem", "size", "split", "reference", "best"
    chosen = {name: getattr(flags, name) for name in names}
    return chosen | {"count": flags.instances, "baselines": flags.baseline or ()}


def make_parser() -> argparse.ArgumentParser:
    """The flags of `train` are read apart, by `training_parser`."""
    parser = Parser(prog="jaxseq", description="Train sequence models, and solve with them.")
    parser.add_argument("--version", action="version", version=installed_version("jaxseq"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    train = command("train", "Train a model, or resume its run.")
    train.formatter_class = argparse.RawDescriptionHelpFormatter
    train.epilog = "\n".join(f"{name:<16}{summary}" for name, summary in EXPERIMENTS.items())
    text = "one of those below, or your own FILE.py; its own --help lists its flags and config keys"
    train.add_argument("experiment", choices=EXPERIMENTS, metavar="EXPERIMENT", help=text)

    def add_code(add: Callable[..., object]) -> None:
        add(
            "--code", type=Path, metavar="FILE.py", help="run this, for a model of your own classes"
        )

    def add_shared(add: Callable[..., object], **changed: Any) -> None:
        add_code(add)
        for name, settings in (_SHARED | changed).items():
            add(f"--{name.replace('_', '-')}", **settings)
        add("--json", action="store_true", help="print JSON")
        add("--plot", type=Path, metavar="FILE", help="draw the result: .png, .svg or .pdf")

    def add_tests(add: Callable[..., object]) -> None:
        add("--data", type=Path, metavar="FILE", help="instances; default: the standard test set")
        add("--problem", choices=TASKS, help="for a model of several; default: the data's, or tsp")
        add("--size", type=int, metavar="N", help="of the standard test set; default: the model's")
        add("--instances", type=int, metavar="N", help="use only the first N")
        add(
            "--reference",
            metavar="SOLVER",
            help="what the gap is to, such as exact or lkh; or none",
        )
        add(
            "--best",
            type=Path,
            metavar="FILE",
            help="a table of name and best, which the gap is to",
        )
        add("--baseline", metavar="SOLVER", action="append", help="measure it too; may be repeated")
        add(
            "--split",
            choices=["test", "validation"],
            help="of a text model's corpus; default: test",
        )

    models = (
        "a run's or a model's folder, or a shipped model's name; of several, the best answer counts"
    )
    add = command("evaluate", "Measure a model on a test set.").add_argument
    add("model", type=Path, metavar="DIR", nargs="+", help=models)
    add_tests(add)
    add_shared(add)
    add("--output", type=Path, metavar="FILE", help="write a .csv with a row for each instance")

    add = command("compare", "Set models, searches and solvers side by side.").add_argument
    add("model", type=Path, metavar="RUN", nargs="+", help="a run, a sweep, a model or its name")
    add_tests(add)
    add_shared(add, search={"choices": SEARCHES, "action": "append", "help": "may be repeated"})
    add("--output", type=Path, metavar="FILE", help="write the table: .csv, .md or .tex")

    add = command("solve", "Solve the instance in a file.").add_argument
    inputs = "a table, a benchmark's file, or - for standard input"
    add("file", type=Path, metavar="FILE", help=inputs)
    add("--problem", choices=TASKS, help="default: the model's, or else the file's")
    add("--model", type=Path, metavar="DIR", action="append", help=f"{models}; default: shipped")
    add("--start", type=Path, metavar="FILE", help="improve the solution in this file")
    add_shared(add)
    outputs = "a .csv or a .json, or the problem's own layout, such as .tour or .sol"
    add("--output", type=Path, metavar="FILE", help=f"write {outputs}")

    one_model = "a run's or a model's folder, a shipped model's name, or hf:NAME"
    add = command("generate", "Correct, translate or answer, a line for a line.").add_argument
    add("model", type=Path, metavar="MODEL", help=one_model)
    add("--input", type=Path, metavar="FILE", help="default: standard input")
    add("--encoding", **READING_OPTIONS["encoding"])
    add("--beam", type=int, default=1, metavar="N", help="the beam's width; default: 1, greedy")
    add("--length-bonus", **_SHARED["length_bonus"], default=0.0)
    add_code(add)
    add = commands.choices["generate"].add_argument_group("for a pretrained model").add_argument
    add("--max-tokens", type=int, metavar="N", help="in an output; default: its run's, or 128")
    add("--prefix", metavar="TEXT", help="is put before each line; default: its run's")
    add("--chat", action=argparse.BooleanOptionalAction, help="use the model's chat template")
    add("--temperature", type=float, metavar="T", help="sample at this temperature")
    add("--seed", type=int, metavar="N", help="of the samples; default: 0")

    add = command("models", "List the trained models that come with jaxseq.").add_argument
    add("--json", action="store_true", help="print JSON")

    checks = "Name the devices, time each hot path on them, and compare its figures with a CPU's."
    add = command("check", checks).add_argument
    add("--only", default="", metavar="TEXT", help="the paths whose names hold this")

    add = command("export", "Write a model for JAX alone, or transformers, to run.").add_argument
    add("model", type=Path, metavar="MODEL", help=one_model)
    written = "a .jax file for its greedy decoder; for a pretrained model, a new folder"
    add("--output", type=Path, metavar="PATH", required=True, help=written)
    add("--size", type=int, metavar="N", help="that instances are padded to; default: the model's")
    add_code(add)
    return parser
