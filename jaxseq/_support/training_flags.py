"""The flags of an experiment. Reading them imports nothing heavy, so a slip is reported at once."""

import argparse
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxseq._support.console import Parser
from jaxseq._support.errors import InputError
from jaxseq._support.paths import local_path

PRESETS = ("quick", "cpu", "paper", "gpu")
_PREFIX = "--config."
_MOST_RUNS = 256


def training_parser(program: str, experiment: str) -> Parser:
    """Its `--help` is a plain flag, since the config's keys are printed with it."""
    parser = Parser(
        prog=program,
        usage="%(prog)s [--preset NAME] [--workdir DIR] [--init-from DIR] [--config.KEY=VALUE]",
        allow_abbrev=False,
        add_help=False,
    )
    add = parser.add_argument
    add("-h", "--help", action="store_true", help="show this, and the config's keys")
    add("--preset", choices=PRESETS, default="quick", help="default: quick")
    add("--workdir", type=str, metavar="DIR", help=f"default: runs/{experiment}-PRESET")
    add("--init-from", type=Path, metavar="DIR", help="start from this model's weights")
    sweep = "train a run for each value, in DIR/KEY=VALUE; repeat it for a grid"
    add("--sweep", metavar="KEY=A,B,...", action="append", default=[], help=sweep)
    add("--profile", action="store_true", help="write a trace of two steps to DIR/profile")
    add = parser.add_argument_group("several hosts, other than by SLURM").add_argument
    add("--pod", action="store_true", help="join the other workers of a Cloud TPU pod")
    add("--coordinator", metavar="HOST:PORT", help="the first host, and a free port on it")
    add("--hosts", type=int, metavar="N", help="how many processes there are")
    add("--host-index", type=int, metavar="I", help="which one this is, from 0")
    return parser


def read_flags(parser: Parser, arguments: Sequence[str] | None) -> argparse.Namespace:
    """The flags, and as `overrides`, the text of each `--config.KEY=VALUE` by its key."""
    flags, rest = parser.parse_known_args(arguments)
    flags.workdir = None if flags.workdir is None else local_path(flags.workdir)
    flags.overrides = dict(_overrides(rest)) | ({"profile": "true"} if flags.profile else {})
    return flags


def swept_settings(flags: argparse.Namespace) -> list[dict[str, str]]:
    """Each combination of the values of `--sweep`, as further overrides. With none, one of none."""
    columns: dict[str, list[str]] = {}
    for text in flags.sweep:
        key, _, values = text.removeprefix("config.").partition("=")
        if not re.fullmatch(r"\w+=[\w.+-]+(,[\w.+-]+)*", f"{key}={values}"):
            raise InputError(f"--sweep takes a key and its values, as in width=32,64, not {text!r}")
        if key in columns or key in flags.overrides:
            raise InputError(f"config key {key!r} is swept, and set a second time")
        columns[key] = list(dict.fromkeys(values.split(",")))
    if (count := math.prod(map(len, columns.values()))) > _MOST_RUNS:
        raise InputError(f"a sweep of {count} runs is over the limit of {_MOST_RUNS}")
    return [dict(zip(columns, row, strict=True)) for row in itertools.product(*columns.values())]


def _overrides(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    words = iter(arguments)
    for word in words:
        flag, equals, text = word.partition("=")
        if not flag.startswith(_PREFIX):
            raise InputError(f"unknown argument {word}; {_advice(flag)}")
        key, value = flag.removeprefix(_PREFIX), text if equals else next(words, None)
        if value is None:
            raise InputError(f"config key {key!r} needs a value: {flag}=VALUE")
        yield key, value


def _advice(flag: str) -> str:
    meant = flag.lstrip("-").replace("-", "_")
    if meant in PRESETS:
        return f"write --preset {meant}"
    if meant in ("init_from", "host_index"):
        return f"write --{meant.replace('_', '-')}"
    return f"if it is a config key, write {_PREFIX}{meant}"
