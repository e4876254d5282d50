"""`jaxseq solve`."""

import argparse
import dataclasses
import functools
import json
from pathlib import Path

from jaxseq._support.errors import InputError, Unsolved
from jaxseq.cli.finishing import check_plot, deliver, stoppable_clock
from jaxseq.cli.flags import shared_options
from jaxseq.files.writing import check_output, keep_published, write_json
from jaxseq.solver.solution import Solution, describe, draw
from jaxseq.solver.solving import Request, answer, heuristic_of, prepare
from jaxseq.tasks.task import Task

_MODEL_FILES = ("config.json", "model.json", "model/model.json")
_PLOTTED = 8


def run(flags: argparse.Namespace) -> None:
    """Solves the file, prints a result for each instance and writes what was asked for."""
    saved = [folder / name for folder in flags.model or [] for name in _MODEL_FILES]
    inputs = [flags.file, *saved]

    def check_files(task: Task) -> None:
        check_plot(flags.plot, inputs, task)
        if flags.output:
            check_output(flags.output, [*task.suffixes, ".json"], inputs)

    with stoppable_clock() as clock:
        chosen = {name: getattr(flags, name) for name in ("model", "problem", "start")}
        request = prepare(
            flags.file, clock=clock, on_task=check_files, **chosen, **shared_options(flags)
        )
        task, writers = request.task, []
        if flags.output:
            if flags.output.suffix.lower() != ".json":
                task.check_output(flags.output, request.job.instances)
            writers.append(functools.partial(_write, flags.output, flags.file, request))
        if flags.plot:
            writers.append(functools.partial(_plot, flags.plot))
        found = answer(request)
        lines = [
            json.dumps(dataclasses.asdict(x)) if flags.json else _report(request, x) for x in found
        ]
        deliver("\n".join(lines), [functools.partial(write, found) for write in writers])
    for solution in found:
        if solution.fault:
            skipped = flags.output and flags.output.suffix.lower() != ".json"
            unwritten = f", so {flags.output} is not written" if skipped else ""
            raise Unsolved(
                f"{solution.name}: no feasible answer was found{unwritten}: {solution.fault}"
            )


def _report(request: Request, found: Solution) -> str:
    unit = {"reconstruct": "pieces", "improve": "rounds"}.get(found.search, "candidates")
    how = f"{found.search} search"
    how += f" of {found.candidates:,} {unit}" if found.candidates > 1 else ""
    how += "" if found.unpolished is None else f", polished from {found.unpolished},"
    how += f" from {rule}" if (rule := heuristic_of(request.job)) else ""
    if found.search == "improve" or not found.learned:
        how += " by a learned policy" if found.learned else " by a plain rule"
    if found.solution_names is None:
        listed = " ".join([f"{request.task.counted}:", *map(str, found.solution)])
    else:
        listed = f": {_spelt_out(found.solution_names)}"
    heading = f"{found.name}: {describe(found)}, {how} in {found.seconds:.1f} s"
    details = (
        f"{name}: {' '.join(map(str, x))}"
        for name in ("loads", "arrivals")
        if (x := getattr(found, name))
    )
    return "\n".join([heading, f"{request.task.listed}{listed}", *details])


def _spelt_out(names: list) -> str:
    def spelt(name: str | list) -> str:
        if isinstance(name, list):
            return f"[{_spelt_out(name)}]"
        return f'"{name}"' if "," in name else name

    return ", ".join(map(spelt, names))


def _write(path: Path, source: Path, request: Request, found: list[Solution]) -> None:
    if path.suffix.lower() == ".json":
        objects = [dataclasses.asdict(solution) for solution in found]
        write_json(path, objects if request.many else objects[0])
    elif unfit := [solution for solution in found if solution.objective is None]:
        if not unfit[0].fault:
            raise InputError(f"{path}: not written, as the model gave {describe(unfit[0])}")
    else:
        keep_published(path, source, request.task.published)
        request.task.write(path, request.job.instances, [x.solution for x in found])


def _plot(path: Path, found: list[Solution]) -> None:
    from jaxseq.plots import save_figure  # Matplotlib is slow to import.

    save_figure(draw(found[:_PLOTTED]), path)
