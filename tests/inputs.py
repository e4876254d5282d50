"""Reads a file as `solve` does, with no model."""

import dataclasses
from pathlib import Path

from jaxseq import tasks
from jaxseq.files.inputs import Input
from jaxseq.solver.preparation import task_posed


def posed_problem(source):
    return task_posed(source, list(map(tasks.named, tasks.TASKS))).name


def read(path, problem=None, **options):
    source = Input(Path(path), **options)
    source = dataclasses.replace(source, problem=problem or posed_problem(source))
    [found] = tasks.named(source.problem).read(source)
    return found
