"""The tables of `docs/graphs.md`."""

from benchmarks.records import load
from benchmarks.report.cells import Table, figure, instances


def independent_set() -> Table:
    record = load("independent_set")
    trained = f"greedy, after {record['training_cpu_seconds']} CPU seconds"
    yield f"nodes | graphs | `degree` | {trained} | lead, paired"
    for test in record["tests"]:
        rule = test["baselines"]["degree"]
        sizes = figure(rule, "score"), figure(test, "score"), figure(rule, "lead")
        yield f"{test['size']:,}", instances(test), *sizes


def shop_networks() -> Table:
    record = load("shop_networks")
    steps = f"steps in {record['cpu_seconds']:g} CPU seconds"
    yield f"`network` | {steps} | validation makespan | behind the first, paired"
    for row in record["networks"]:
        spans = figure(row, "makespan", 1), figure(row, "behind", 1) if row["behind"] else ""
        yield f"`{row['network']}`", f"{row['steps']:,}", *spans
