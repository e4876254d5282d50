"""Keeps the validation curve of a run of a `paper` preset, which need not have reached its end.

    python benchmarks/results/record_curve.py runs/tsp-paper tsp20 --test='--instances 1000'
    python benchmarks/results/record_curve.py runs/spelling-paper spelling \\
        --experiment spelling --phase likelihood --test=''
"""

import argparse
from pathlib import Path

from record import command_of, run_test

from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.training import read_metrics


def main() -> None:
    """Writes presets/NAME.json."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--experiment", default="tsp")
    parser.add_argument("--phase", default="", help="its folder in the run; by default, the last")
    parser.add_argument("--test", help="flags of jaxseq evaluate, for the phase's best weights")
    flags = parser.parse_args()
    run = read_json(flags.run / "config.json")
    rows = [x for x in read_metrics(flags.run / flags.phase) if "validation_score" in x]
    steps, seconds = rows[-1]["step"], round(rows[-1]["seconds"])
    record = {
        "command": command_of(run, flags.experiment, "paper"),
        "budget": {"steps": steps, "training_seconds": seconds},
        "hardware": {"processor": run["processor"], "devices": run["devices"]},
        "versions": run["versions"],
        "curve": {
            x: " ".join(f"{row[x]:.6g}" for row in rows) for x in ("step", "validation_score")
        },
    }
    if flags.test is not None:
        options = f"/{flags.phase} {flags.test}" if flags.phase else flags.test
        record["tests"] = [run_test(flags.run, options)]
    write_json(Path(__file__).with_name("presets") / f"{flags.name}.json", record)


if __name__ == "__main__":
    main()
