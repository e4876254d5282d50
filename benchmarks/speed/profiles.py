"""What a compiled program does: its arithmetic, and on a CPU, how much of its time that takes."""

import math
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
from jax.extend.core import Jaxpr, jaxprs_in_params


def product_flops(jaxpr: Jaxpr) -> int:
    """The floating-point operations of all matrix products. A `while` loop counts as one round."""
    total = 0
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            (summed, _), _ = equation.params["dimension_numbers"]
            operands: list = [equation.invars[0], equation.outvars[0]]
            left, result = (operand.aval.shape for operand in operands)
            total += 2 * math.prod(result) * math.prod(left[axis] for axis in summed)
        repeats = equation.params["length"] if equation.primitive.name == "scan" else 1
        repeats *= equation.params["mesh"].size if equation.primitive.name == "shard_map" else 1
        total += repeats * sum(map(product_flops, jaxprs_in_params(equation.params)))
    return total


def share_in_products(task: Callable[[], object], hlo: str) -> float:
    """Of the time of one call of the program whose compiled text is `hlo`."""
    lines = dict(re.findall(r"^\s+(?:ROOT )?%(\S+) = (.*)", hlo, re.MULTILINE))
    bodies = re.findall(r"^%(\S+) \((.*?)^}", hlo, re.MULTILINE | re.DOTALL)
    multiplying = {name for name, body in bodies if " dot(" in body}
    spent = {False: 0.0, True: 0.0}  # By whether an operation is a product.
    jax.block_until_ready(task())
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            jax.block_until_ready(task())
        [path] = Path(folder).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(path)).planes
    events = (event for plane in planes for thread in plane.lines for event in thread.events)
    for name, nanoseconds in ((event.name, event.duration_ns) for event in events):
        if name in lines and not re.search(r" (while|call|conditional|all-reduce)\(", lines[name]):
            called = re.findall(r"calls=%([\w.-]+)", lines[name])
            spent[" dot(" in lines[name] or not multiplying.isdisjoint(called)] += nanoseconds
    return round(spent[True] / sum(spent.values()), 3)
