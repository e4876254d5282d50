"""Evaluates a finished run on the standard test set, and keeps the figures beside this file.

python experiments/results/record.py runs/tsp-cpu tsp20_cpu --experiment tsp --preset cpu
"""

import argparse
import importlib
from pathlib import Path

from jaxseq import load_model
from jaxseq.console import use_all_cores
from jaxseq.evaluation import evaluate
from jaxseq.files.disk import read_json, write_json
from jaxseq.training import read_metrics


def main() -> None:
    """Writes NAME.json: the command that repeats the run, its budget, hardware and figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--experiment", default="tsp")
    parser.add_argument("--preset", default="quick")
    flags = parser.parse_args()
    use_all_cores()

    run, last = read_json(flags.run / "config.json"), read_metrics(flags.run)[-1]
    config = run["config"]
    if last["step"] != config["steps"]:
        raise SystemExit(f"{flags.run} stopped at step {last['step']} of {config['steps']}")
    script = importlib.import_module(f"jaxseq.experiments.{flags.experiment}")
    preset = script.get_config(flags.preset)
    words = ["jaxseq train", flags.experiment, "--preset", flags.preset]
    words += ["--init-from", run["init_from"]] if run["init_from"] else []
    words += [f"--config.{key}={value}" for key, value in config.items() if value != preset[key]]
    record = {
        "command": " ".join(words),
        "seed": config["seed"],
        "budget": {
            "steps": last["step"],
            "episodes": last["step"] * config["batch_size"] * config["samples"],
            "training_seconds": round(last["seconds"]),
        },
        "hardware": {"processor": run["processor"], "devices": run["devices"]},
        "versions": run["versions"],
        "model": read_json(flags.run / "model" / "model.json")["info"],
        "last_metrics": last,
        "test": evaluate(load_model(flags.run)).summary,
    }
    write_json(Path(__file__).with_name(f"{flags.name}.json"), record)
    print(record["test"])


if __name__ == "__main__":
    main()
