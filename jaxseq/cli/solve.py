"""`jaxseq solve`."""

import argparse
import functools
import json
from pathlib import Path

from jaxseq._support.errors import InputError, Unsolved
from jaxseq.cli.finishing import check_plot, deliver, stop_signals
from jaxseq.cli.flags import shared_options
from jaxseq.files.writing import check_output, keep_published, write_json
from jaxseq.solver.results import Solution, origin_of, picture
from jaxseq.solver.searches import SEARCHES
from jaxseq.solver.solve import Request, answer, prepare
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
            check_output(flags.output, [*task.layouts, ".json"], inputs)

    with stop_signals() as stop:
        chosen = {name: getattr(flags, name) for name in ("model", "problem", "start")}
        request = prepare(
            flags.file, stop=stop, on_task=check_files, **chosen, **shared_options(flags)
        )
        writers = []
        if flags.output:
            _check_layout(flags.output, request)
            writers.append(functools.partial(_write, flags.output, flags.file, request))
        if flags.plot:
            writers.append(functools.partial(_plot, flags.plot))
        found = answer(request)
        lines = [json.dumps(x.as_json()) if flags.json else _report(request, x) for x in found]
        deliver("\n".join(lines), [functools.partial(write, found) for write in writers])
    for solution in found:
        if solution.fault:
            skipped = flags.output and flags.output.suffix.lower() != ".json"
            unwritten = f", so {flags.output} is not written" if skipped else ""
            raise Unsolved(
                f"{solution.name}: no feasible answer was found{unwritten}: {solution.fault}"
            )


def _check_layout(path: Path, request: Request) -> None:
    layouts, instances = request.task.layouts, request.job.instances
    if layout := layouts.get(path.suffix.lower()):
        layout.check(path, instances[0])
        if len(instances) > 1 and not layout.many:
            others = " or a ".join([".json", *(x for x in layouts if layouts[x].many)])
            raise InputError(f"{path}: this layout holds one instance; write a {others}")


def _report(request: Request, found: Solution) -> str:
    search, report = request.job.search, origin_of(found).report
    how = f"{found.search} search" if found.search in SEARCHES else "no search"
    how += f" of {found.candidates:,} {search.unit}" if found.candidates > 1 else ""
    how += "" if found.unpolished is None else f", polished from {found.unpolished},"
    how += f" from {rule}" if (rule := search.heuristic(request.job)) else ""
    credit = search.credit(request.job) or ("" if found.learned else "by {}")
    if found.search in SEARCHES and credit:
        how += " " + credit.format("a learned policy" if found.learned else "a plain rule")
    if found.solution_names is None:
        listed = " ".join([f"{report.counted}:", *map(str, found.solution)])
    else:
        listed = f": {_spelt_out(found.solution_names)}"
    heading = f"{found.name}: {report.description}, {how} in {found.seconds:.1f} s"
    lists = {name: x for name, x in found.details.items() if x and isinstance(x, list)}
    details = (f"{name}: {' '.join(map(_detail, x))}" for name, x in lists.items())
    return "\n".join([heading, f"{report.listed}{listed}", *details])


def _detail(value: object) -> str:
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _spelt_out(names: list) -> str:
    def spelt(name: str | list) -> str:
        if isinstance(name, list):
            return f"[{_spelt_out(name)}]"
        return f'"{name}"' if "," in name else name

    return ", ".join(map(spelt, names))


def _write(path: Path, source: Path, request: Request, found: list[Solution]) -> None:
    if path.suffix.lower() == ".json":
        objects = [solution.as_json() for solution in found]
        write_json(path, objects if request.many else objects[0])
    elif unfit := [solution for solution in found if solution.objective is None]:
        if not unfit[0].fault:
            given = origin_of(unfit[0]).report.description
            raise InputError(f"{path}: not written, as the model gave {given}")
    else:
        layout = request.task.layouts[path.suffix.lower()]
        keep_published(path, source, layout.published)
        layout.write(path, request.job.instances, [x.solution for x in found])


def _plot(path: Path, found: list[Solution]) -> None:
    from jaxseq.plots import save_figure  # Matplotlib is slow to import.

    origins = list(map(origin_of, found[:_PLOTTED]))
    save_figure(picture(origins[0].task, [origin.panel for origin in origins]), path)
