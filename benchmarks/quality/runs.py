"""Records a run of any experiment, and measures its kept weights again."""

import importlib
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchmarks import records
from benchmarks.records import Record
from benchmarks.report.cells import figure
from jaxseq import InputError, load_model, save_model
from jaxseq.cli import make_parser
from jaxseq.cli.evaluate import trial_of
from jaxseq.files import load_text_task, save_text_task
from jaxseq.files.disk import read_json
from jaxseq.runs.critics import load_critic, save_critic
from jaxseq.runs.reinforcement import LATER_ALGORITHMS
from jaxseq.solver.evaluate import measure
from jaxseq.training import read_metrics

MODELS = Path(__file__).parents[1] / "models"


def run_test(run: Path, options: str, keep_gaps: int = 0) -> Record:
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
    if rows := result.rows[:keep_gaps]:
        test["gaps"] = {
            column: " ".join(f"{100 * (row[column] / row['reference'] - 1):z.3f}" for row in rows)
            for column in ("length", *test["baselines"])
        }
    return test


def command_of(run: Record, experiment: str, preset: str) -> str:
    """The command that repeats a run, from its `config.json`. Data is named without its folder."""
    defaults = importlib.import_module(f"jaxseq.experiments.{experiment}").get_config(preset)
    config = {key: Path(x).name if key == "data" else x for key, x in run["config"].items()}
    words = ["jaxseq train", experiment, "--preset", preset]
    words += ["--init-from", run["init_from"]] if run["init_from"] else []
    words += [f"--config.{key}={value}" for key, value in config.items() if value != defaults[key]]
    return " ".join(words)


def describe_run(folder: Path, experiment: str, preset: str, phase: str = "") -> Record:
    """The command, budget and hardware of a run. Only a `paper` preset may have stopped early."""
    run, folder = read_json(folder / "config.json"), folder / phase
    config, log = run["config"], read_metrics(folder)
    if log[-1]["step"] != config["steps"] and preset != "paper":
        raise InputError(f"{folder} stopped at step {log[-1]['step']} of {config['steps']}")
    phases = [log[-1], *read_metrics(folder / "imitation")[-1:]]
    steps, seconds = (sum(last[key] for last in phases) for key in ("step", "seconds"))
    once = "critic_steps" in config and config["algorithm"] not in LATER_ALGORITHMS
    each_step = config["batch_size"] * (1 if once else config.get("samples", 1))
    episodes = steps * each_step * config.get("seeds", 1)
    return {
        "command": command_of(run, experiment, preset),
        "seed": config["seed"],
        "budget": {"steps": steps, "episodes": episodes, "training_seconds": round(seconds)},
        "hardware": {"processor": run["processor"], "devices": run["devices"]},
        "versions": run["versions"],
        "model": read_json(folder / "model" / "model.json")["info"],
        "last_metrics": log[-1],
        "curve": curve_of(log),
    }


def curve_of(log: Sequence[Record]) -> dict[str, str]:
    """The steps at which there was a validation, and the scores there."""
    rows = [row for row in log if "validation_score" in row]
    keys = [x for x in ("step", "validation_score", "training_score") if rows and x in rows[0]]
    return {key: " ".join(f"{row[key]:.6g}" for row in rows) for key in keys}


def keep_weights(run: Path, model: str, record: str) -> None:
    """Copies a run's model into `benchmarks/models/`, with the name of its record in its `info`."""
    save_model(MODELS / model, load_model(run), {"record": record})
    if (run / "text.json").exists():
        task = load_text_task(run)
        save_text_task(MODELS / model, task._replace(data=Path(task.data).name))


def record(
    run: Path,
    name: str,
    experiment: str = "tsp",
    preset: str = "quick",
    phase: str = "",
    test: Sequence[str] = ("",),
    after: str = "",
    keep: str = "",
) -> None:
    """Tests a run, and keeps its command, budget, curve and figures as the record NAME.

    --phase names a folder in the run. Each --test has flags of `jaxseq evaluate`, as in
    --test='--size 5'. --after names the record of the run that this one went on from. --keep copies
    the weights, with any critic's, into benchmarks/models/KEEP.
    """
    found = describe_run(run, experiment, preset, phase)
    if after:
        before = records.load(after)
        piece = {key: before[key] for key in ("command", "budget", "hardware")}
        found["earlier"] = [*before.get("earlier", []), piece]
    found["tests"] = [run_test(run, f"/{phase} {flags}" if phase else flags) for flags in test]
    records.keep(name, found)
    if keep:
        keep_weights(run, keep, name)
        if critic := load_critic(run, None):
            save_critic(MODELS / keep, critic)


def rebuild(model: str, data: str = "", all: bool = False) -> None:
    """Measures a model of benchmarks/models/ again, beside its record's first test or --all.

    A text model needs its corpus's test file as --data. The exit status is 1 if a figure differs by
    more than a third of its standard error, which rounding on other hardware does not explain.
    """
    folder, agrees = MODELS / model, True
    tests = records.load(read_json(folder / "model.json")["info"]["record"])["tests"]
    if (folder / "text.json").exists() != bool(data):
        raise InputError("--data goes with a text model, and only with one")
    for recorded in tests if all else tests[:1]:
        options = f"--data {shlex.quote(data)}" if data else recorded["command"]
        now = run_test(folder, options.removeprefix("jaxseq evaluate RUN"))
        print(now["command"])
        for key in (x for x in now if x.endswith(("_percent", "bleu")) and x in recorded):
            print(f"{key}: {figure(now, key)}, and recorded {figure(recorded, key)}")
            estimate = "gain" if key == "bleu" else key  # A corpus's BLEU has no error of its own.
            allowed = (recorded.get(f"{estimate}_standard_error") or 0) / 3
            agrees &= abs((now[key] or 0) - (recorded[key] or 0)) <= allowed
    raise SystemExit(not agrees)
