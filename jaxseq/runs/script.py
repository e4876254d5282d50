"""The command line of an experiment script, which `jaxseq train` shares."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ml_collections import ConfigDict

from jaxseq.console import Parser, exit_status, use_all_cores
from jaxseq.runs.config import apply_overrides

PRESETS = ("quick", "cpu", "paper")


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
        parser = Parser(
            prog=Path(sys.argv[0]).name if arguments is None else f"jaxseq train {name}",
            usage="%(prog)s [--preset NAME] [--workdir DIR] [--init-from DIR] [--config.KEY=VALUE]",
            epilog=_key_table(get_config),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add = parser.add_argument
        add("--preset", choices=PRESETS, default="quick", help="default: quick")
        add("--workdir", type=Path, metavar="DIR", help=f"default: runs/{name}-PRESET")
        add("--init-from", type=Path, metavar="DIR", help="start from this model's weights")
        flags, overrides = parser.parse_known_args(arguments)
        config = get_config(flags.preset).lock()
        apply_overrides(config, overrides)
        use_all_cores()
        train(config, flags.workdir or Path("runs", f"{name}-{flags.preset}"), flags.init_from)

    return exit_status(command)


def _key_table(get_config: Callable[[str], ConfigDict]) -> str:
    configs = [get_config(preset) for preset in PRESETS]
    rows = [["config key", *PRESETS]]
    rows += [[key, *(str(config.get(key)) for config in configs)] for key in configs[0]]
    return "\n".join("".join(f"{cell:<22}" for cell in row).rstrip() for row in rows)
