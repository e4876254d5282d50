"""Evaluates a finished run and keeps the figures beside this file.

python benchmarks/results/record.py runs/hull hull5-50_pointer --experiment convex_hull \\
    --preset cpu --test='--size 5' --test='--size 500 --instances 1000'
"""

import argparse
import importlib
import shlex
from pathlib import Path
from typing import Any

from jaxseq import load_model, save_model
from jaxseq._support.console import use_all_cores
from jaxseq.cli import make_parser
from jaxseq.cli.evaluate import trial_of
from jaxseq.files.disk import read_json
from jaxseq.files.vocabulary import load_text_task, save_text_task
from jaxseq.files.writing import write_json
from jaxseq.runs.reinforcement import LATER_ALGORITHMS
from jaxseq.solver.evaluate import measure
from jaxseq.training import read_metrics

MODELS = Path(__file__).resolve().parents[1] / "models"


def run_test(run: Path, options: str, keep_gaps: int = 0) -> dict[str, Any]:
    """What `jaxseq evaluate` finds with these flags. A data file is named without its folder.

    Options that start with `/` name a folder in the run, such as `/seeds`. For tours, `gaps` holds
    the gap in percent of each of the first `keep_gaps` instances, for the model and each baseline.
    """
    command = f"jaxseq evaluate RUN{'' if options.startswith('/') else ' '}{options}".strip()
    _, _, folder, *words = shlex.split(command)
    flags = make_parser().parse_args(["evaluate", folder.replace("RUN", str(run), 1), *words])
    result = measure(trial_of(flags))
    test = {"command": command, **result.summary}
    test["data"] = Path(flags.data or test["data"]).name
    if flags.data:
        test["command"] = test["command"].replace(str(flags.data), flags.data.name)
    print(test["command"], flush=True)
    if rows := result.rows[:keep_gaps]:
        test["gaps"] = {
            column: " ".join(f"{100 * (row[column] / row['reference'] - 1):z.3f}" for row in rows)
            for column in ("length", *test["baselines"])
        }
    return test


def command_of(run: dict[str, Any], experiment: str, preset: str) -> str:
    """The command that repeats a run, from its `config.json`. Data is named without its folder."""
    defaults = importlib.import_module(f"jaxseq.experiments.{experiment}").get_config(preset)
    config = dict(run["config"])
    if "data" in config:
        config["data"] = Path(config["data"]).name
    words = ["jaxseq train", experiment, "--preset", preset]
    words += ["--init-from", run["init_from"]] if run["init_from"] else []
    words += [f"--config.{key}={value}" for key, value in config.items() if value != defaults[key]]
    return " ".join(words)


def describe_run(folder: Path, experiment: str, preset: str) -> dict[str, Any]:
    """The command that repeats a finished run, its budget and its hardware."""
    run, last = read_json(folder / "config.json"), read_metrics(folder)[-1]
    config = run["config"]
    if last["step"] != config["steps"]:
        raise SystemExit(f"{folder} stopped at step {last['step']} of {config['steps']}")
    phases = [last, *read_metrics(folder / "imitation")[-1:]]
    steps = sum(phase["step"] for phase in phases)
    once = "critic_steps" in config and config["algorithm"] not in LATER_ALGORITHMS
    episodes_each = (1 if once else config.get("samples", 1)) * config.get("seeds", 1)
    return {
        "command": command_of(run, experiment, preset),
        "seed": config["seed"],
        "budget": {
            "steps": steps,
            "episodes": steps * config["batch_size"] * episodes_each,
            "training_seconds": round(sum(phase["seconds"] for phase in phases)),
        },
        "hardware": {"processor": run["processor"], "devices": run["devices"]},
        "versions": run["versions"],
        "model": read_json(folder / "model" / "model.json")["info"],
        "last_metrics": last,
    }


def keep_weights(run: Path, model: str, record: str) -> None:
    """Copies a run's model into `benchmarks/models/`, with the name of its record in its `info`."""
    save_model(MODELS / model, load_model(run), {"record": record})
    if (run / "text.json").exists():
        task = load_text_task(run)
        save_text_task(MODELS / model, task._replace(data=Path(task.data).name))


def main() -> None:
    """Writes NAME.json: the command that repeats the run, its budget, hardware and figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--experiment", default="tsp")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--test", action="append", help="flags of jaxseq evaluate; may be repeated")
    parser.add_argument(
        "--after", metavar="NAME", help="the record of the run that it went on from"
    )
    parser.add_argument(
        "--keep", metavar="MODEL", help="keep the weights in benchmarks/models/MODEL"
    )
    flags = parser.parse_args()
    use_all_cores()

    record = describe_run(flags.run, flags.experiment, flags.preset)
    if flags.after:
        before = read_json(Path(__file__).parent / f"{flags.after}.json")
        piece = {key: before[key] for key in ("command", "budget", "hardware")}
        record["earlier"] = [*before.get("earlier", []), piece]
    record["tests"] = [run_test(flags.run, options) for options in flags.test or [""]]
    write_json(Path(__file__).parent / f"{flags.name}.json", record)
    if flags.keep:
        keep_weights(flags.run, flags.keep, flags.name)


if __name__ == "__main__":
    main()
