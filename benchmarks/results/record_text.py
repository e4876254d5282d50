"""Tests finished text runs, and keeps each one's figures in text/NAME.json.

    python benchmarks/results/record_text.py runs/control runs/actor_critic runs/mixer

The first run is the control: each of the others is compared with it, line by line. A run is tested
once, and keeps its lines in `tested.json`.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import numpy as np
from record import describe_run, keep_weights
from sacrebleu.metrics import BLEU

from jaxseq import evaluate
from jaxseq._support.console import use_all_cores
from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.tasks.statistics import mean_and_error
from jaxseq.training import read_metrics

BEAM, BONUSES, TUNING_LINES, RESAMPLES = 10, (0.0, 0.5, 1.0), 512, 1000
Test = dict[str, Any]


def tested(run: Path) -> list[Test]:
    """Greedy search; and for translation a beam, with the best bonus on validation lines."""
    if (path := run / "tested.json").exists():
        return read_json(path)["tests"]
    found = [evaluate(run)]
    if "bleu" in found[0].summary:
        beam = functools.partial(evaluate, run, beam=BEAM)
        tried = [beam(split="validation", count=TUNING_LINES, length_bonus=b) for b in BONUSES]
        found.append(beam(length_bonus=BONUSES[np.argmax([x.summary["bleu"] for x in tried])]))
    tests = [x.summary | {"data": Path(x.summary["data"]).name, "rows": x.rows} for x in found]
    write_json(path, {"tests": tests})
    return tests


def gain(test: Test, control: Test) -> dict[str, Any]:
    """Points of CER less, or of BLEU more. The error of BLEU is from a paired bootstrap."""
    if "cer_percent" in test:
        rows = zip(test["rows"], control["rows"], strict=True)
        return mean_and_error("gain", [b["cer_percent"] - a["cer_percent"] for a, b in rows])
    lines = len(test["rows"])
    draws = np.random.default_rng(0).multinomial(lines, np.full(lines, 1 / lines), RESAMPLES)
    error = np.std(_bleus(test, draws) - _bleus(control, draws), ddof=1)
    return {"gain": test["bleu"] - control["bleu"], "gain_standard_error": error}


def _bleus(test: Test, draws: np.ndarray) -> np.ndarray:
    """Corpus BLEU for each row of `draws` [resamples, lines]: how often each line counts."""
    counts = [
        [row[f"matches_{n + 1}"] for n in range(4)]
        + [max(row["length"] - n, 0) for n in range(4)]
        + [row["reference_length"]]
        for row in test["rows"]
    ]
    totals = (draws @ np.array(counts)).tolist()
    return np.array([BLEU.compute_bleu(t[:4], t[4:8], t[4], t[8]).score for t in totals])


def earlier_phases(run: Path) -> dict[str, Path]:
    """The folders of a run's pre-training: its own, and those of the run that it branched from."""
    found = {}
    if origin := read_json(run / "config.json")["init_from"]:
        found = earlier_phases(Path(origin).parent)
        found = found if Path(origin).name == "critic" else {"likelihood": found["likelihood"]}
    return found | {name: run / name for name in ("likelihood", "critic") if (run / name).exists()}


def describe(run: Path, preset: str) -> dict[str, Any]:
    """Like any record, with the budget of each earlier phase and the last phase's curve."""
    config = read_json(run / "config.json")["config"]
    record = describe_run(run, "spelling" if "noise" in config else "translation", preset)
    record["final_learning_rate"], phases = config["final_learning_rate"], earlier_phases(run)
    for name, folder in phases.items():
        last = read_metrics(folder)[-1]
        record["budget"] |= {
            f"{name}_steps": last["step"],
            f"{name}_seconds": round(last["seconds"]),
        }
    start = read_json(phases["likelihood"] / "model" / "model.json")["info"]["step"]
    rows = [row | {"step": 0} for row in read_metrics(phases["likelihood"]) if row["step"] == start]
    rows += read_metrics(run)
    record["curve"] = {
        name: " ".join(f"{row[name]:.5g}" for row in rows if "validation_score" in row)
        for name in ("step", "validation_score", "training_score")
    }
    return record


def main() -> None:
    """Writes a record for each run, named after its folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--tuning", action="store_true", help="leave the test split unread")
    parser.add_argument("--preset", default="cpu")
    parser.add_argument(
        "--keep", metavar="MODEL", help="keep the last run's weights under this name"
    )
    flags = parser.parse_args()
    use_all_cores()
    control = flags.runs[0]
    for run in flags.runs:
        record = describe(run, flags.preset)
        if not flags.tuning:
            tests = tested(run)
            if run != control:
                record["control"] = control.name
                tests = [a | gain(a, b) for a, b in zip(tests, tested(control), strict=True)]
            record["tests"] = [{key: t[key] for key in t if key != "rows"} for t in tests]
            print(run, *record["tests"], sep="\n", flush=True)
        write_json(Path(__file__).with_name("text") / f"{run.name}.json", record)
    if flags.keep:
        keep_weights(run, flags.keep, f"text/{run.name}")


if __name__ == "__main__":
    main()
