"""`python -m benchmarks` lists the benchmarks, and `python -m benchmarks NAME` runs one.

A benchmark is a function. Its docstring is its help, and its parameters are its arguments, or flags
if they have defaults. One that returns its figures has them printed, and kept only with `--output`.
"""

import argparse
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from benchmarks import records
from jaxseq import InputError
from jaxseq._support.console import Parser, exit_status
from jaxseq._support.machine import use_all_cores
from jaxseq.files.writing import check_output, write_json

# Only the module of the one that runs is imported, so that no other adds to its memory.
BENCHMARKS = {
    "speed.beside_peers": ("training_rate", "versus", "attention_rate", "time_to_gap", "grpo_rate"),
    "speed.processes": ("first_answers", "solve_command", "improvement_rounds"),
    "speed.programs": ("beam_width", "text_step", "hot_paths"),
    "speed.compiled": ("h100_programs",),
    "speed.scaling": ("scaling",),
    "quality.runs": ("record", "rebuild"),
    "quality.tours": ("searches", "shipped_tours", "classical_tours", "decoder_use"),
    "quality.solvers": ("public_files", "uniform_routes"),
    "quality.geometry": ("any_size",),
    "quality.shops": ("shops",),
    "quality.graphs": ("independent_sets", "shop_networks"),
    "quality.text": ("record_text", "critic_ranks", "critic_words"),
    "quality.fitting": ("train_fitting", "score_fitting"),
    "quality.agreement": ("transformers_agreement",),
    "quality.corrector": ("corrector",),
    "quality.equal_time": ("equal_time",),
    "report.pages": ("report",),
}


def find(name: str) -> Callable[..., Any]:
    for module, names in BENCHMARKS.items():
        if name in names:
            return pkgutil.resolve_name(f"benchmarks.{module}:{name}")
    raise InputError(f"there is no benchmark {name!r}; python -m benchmarks lists them")


def make_parser(benchmark: Callable[..., Any]) -> Parser:
    """From the function's signature."""
    parser = Parser(
        f"python -m benchmarks {benchmark.__name__}",
        description=inspect.getdoc(benchmark),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    signature = inspect.signature(benchmark)
    for name, parameter in signature.parameters.items():
        kind, options = parameter.annotation, dict[str, Any]()
        if get_origin(kind) is Sequence:
            [kind], options = get_args(kind), {"nargs": "+", "action": "extend"}
        if get_origin(kind) is Literal:
            kind, options["choices"] = str, get_args(kind)
        if parameter.default is not parameter.empty:
            name, options["help"] = f"--{name}", f"default: {parameter.default!r}"
        options |= {"action": "store_true"} if kind is bool else {"type": kind}
        parser.add_argument(name, **options)
    if signature.return_annotation is not None:
        parser.add_argument("--output", type=Path, help="write the figures to this JSON file")
    return parser


def main(name: str = "--help", *words: str) -> None:
    if name in ("-h", "--help"):
        for module, names in BENCHMARKS.items():
            for each in names:
                summary = str(find(each).__doc__).splitlines()[0]
                print(f"{module.partition('.')[0]:8} {each:19} {summary}")
        return
    use_all_cores()
    flags = vars(make_parser(find(name)).parse_args(words))
    if output := flags.pop("output", None):
        check_output(output, [".json"])
    if figures := find(name)(**flags):
        print(json.dumps(figures))
        if output:
            write_json(output, records.origin() | figures)


if __name__ == "__main__":
    raise SystemExit(exit_status(lambda: main(*sys.argv[1:])))
