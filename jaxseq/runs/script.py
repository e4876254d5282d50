"""The command line of an experiment script, which `jaxseq train` shares."""

import argparse
import contextlib
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
from ml_collections import ConfigDict

from jaxseq._support import hosts
from jaxseq._support.console import exit_status
from jaxseq._support.errors import InputError
from jaxseq._support.machine import set_up_jax
from jaxseq._support.reading_flags import READING_OPTIONS
from jaxseq._support.training_flags import PRESETS, read_flags, swept_settings, training_parser
from jaxseq.runs.config import Key, apply_overrides, check_keys
from jaxseq.runs.keys import SHARED_KEYS
from jaxseq.runs.migration import migrate
from jaxseq.training.guards import exclusive


def run_script(
    name: str,
    get_config: Callable[[str], ConfigDict],
    train: Callable[[ConfigDict, Path, Path | None], None],
    arguments: Sequence[str] | None = None,
) -> int:
    """Reads the flags, sets up the devices and trains. Call it from a script's `__main__` block.

    Args:
        name: of the experiment. The default folder is `runs/NAME-PRESET`.
        get_config: maps a preset's name to its config.
        train: is given the config, the run's folder and `--init-from`.
        arguments: the flags; by default, the process's.

    Returns:
        The exit status.
    """

    def command() -> None:
        program = Path(sys.argv[0]).name if arguments is None else f"jaxseq train {name}"
        flags = read_flags(parser := training_parser(program, name), arguments)
        if flags.help:
            parser.epilog = _key_table(get_config)
            parser.formatter_class = argparse.RawDescriptionHelpFormatter
            parser.print_help()
            return
        top, planned = flags.workdir or Path("runs", f"{name}-{flags.preset}"), {}
        if flags.sweep and (top / "config.json").exists():
            raise InputError(f"{top}: holds a single run; give the sweep another --workdir")
        for setting in swept_settings(flags):
            if (config := _preset(get_config, flags.preset)) is None:
                raise InputError(f"{name} has no preset {flags.preset!r}")
            apply_overrides(config, flags.overrides | setting)
            check_keys(config, getattr(config, "declared", {}))
            planned[top / ",".join(map("=".join, setting.items()))] = config
        set_up_jax()
        hosts.join(flags.coordinator, flags.hosts, flags.host_index, flags.pod)
        try:
            printed = sys.stdout if hosts.is_first_host() else None
            for workdir, config in planned.items():
                with exclusive(workdir), contextlib.redirect_stdout(printed):
                    migrate(config, workdir, flags.init_from)
                    train(config, workdir, flags.init_from)
                    hosts.wait_for_all()
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            raise _explained(error) from None

    status = exit_status(command)
    if 0 < status < 128 and jax.distributed.is_initialized():
        sys.stderr.flush()
        os._exit(status)  # An orderly exit would wait for hosts that are waiting for this one.
    return status


def _explained(error: Exception) -> Exception:
    """The machine's faults as one line, and a reader's error without advice that is for `solve`."""
    if isinstance(error, InputError) and error.option in READING_OPTIONS:
        return InputError(error.cause, "training reads files of whole instances, not tables")
    if "RESOURCE_EXHAUSTED" in str(error):
        return OSError("out of memory: lower chunk_size, or set remat or bfloat16")
    if any(word in str(error) for word in ("Gloo", "NCCL", "UNAVAILABLE")):
        return OSError("lost contact with another host; start all of them again to resume")
    return error


def _preset(get_config: Callable[[str], ConfigDict], name: str) -> ConfigDict | None:
    try:
        return get_config(name).lock()
    except KeyError as error:
        if error.args != (name,):
            raise
        return None


def _key_table(get_config: Callable[[str], ConfigDict]) -> str:
    """A row for each key with its value in each preset, and under that its declaration."""
    found = {preset: config for preset in PRESETS if (config := _preset(get_config, preset))}
    configs = list(found.values()) or [ConfigDict()]
    declared = SHARED_KEYS | getattr(configs[0], "declared", {})
    lines = [_row("config key", *found)]
    for name in configs[0]:
        lines.append(_row(name, *(config.get(name) for config in configs)))
        lines += [f"    {_meaning(declared[name])}"] if name in declared else []
    return "\n".join(lines)


def _row(*cells: object) -> str:
    return "".join(f"{cell!s:<21} " for cell in cells).rstrip()


def _meaning(key: Key) -> str:
    limits = [f"at least {key.low}"] * (key.low > -math.inf)
    limits += [f"at most {key.high}"] * (key.high != math.inf)
    allowed = ", ".join(key.choices or limits)
    return f"{key.help} ({allowed})" if allowed else key.help
