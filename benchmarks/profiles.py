"""What a compiled program does: its arithmetic, and on a CPU, the operations that take its time."""

import collections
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


def summary(task: Callable[[], object], hlo: str, top: int) -> dict[str, float]:
    """Profiles a call of the program whose compiled text is `hlo`, and prints the `top` slowest."""
    lines = dict(re.findall(r"^\s+(?:ROOT )?%(\S+) = (.*)", hlo, re.MULTILINE))
    bodies = re.findall(r"^%(\S+) \((.*?)^}", hlo, re.MULTILINE | re.DOTALL)
    multiplying = {name for name, body in bodies if " dot(" in body}
    times: dict[str, list[float]] = collections.defaultdict(list)
    for name, nanoseconds in _events(task):
        if name in lines and not re.search(r" (while|call|conditional|all-reduce)\(", lines[name]):
            times[name].append(nanoseconds / 1000)

    def is_product(line: str) -> bool:
        return " dot(" in line or not multiplying.isdisjoint(re.findall(r"calls=%([\w.-]+)", line))

    sums = collections.Counter({name: sum(each) for name, each in times.items()})
    for name, spent in sums.most_common(top):
        source = re.findall(r'op_name="([^"]*)', lines[name]) or [""]
        what = f"{name:36.36} {lines[name].split('{')[0]:22.22} {source[0][-60:]}"
        print(f"{spent / sums.total():5.1%} {len(times[name]):5} calls  {what}")
    in_products = sum(spent for name, spent in sums.items() if is_product(lines[name]))
    return {
        "in_products": round(in_products / sums.total(), 3),
        "microseconds_each": round(sums.total() / sum(map(len, times.values())), 1),
    }


def _events(task: Callable[[], object]) -> list[tuple[str, float]]:
    jax.block_until_ready(task())
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            jax.block_until_ready(task())
        [path] = Path(folder).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(path)).planes
        threads = (thread for plane in planes for thread in plane.lines)
        return [(event.name, event.duration_ns) for thread in threads for event in thread.events]
