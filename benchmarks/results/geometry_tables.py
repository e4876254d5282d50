"""The tables of geometry from an open edge."""

from cells import Record, figure, instances, load, table


def _any_size(model: str, share: str, label: str) -> str:
    rows = []
    for test in load(f"{model}_sets")["tests"]:
        ours = figure(test, "accuracy_percent", 2), figure(test, f"{share}_percent", 3)
        times = [f"{1e3 * test[x]:,.1f}" if x in test else "" for x in ("seconds", "qhull_seconds")]
        rows.append([test["shape"], f"{test['size']:,}", *ours, instances(test), *times])
    return table(f"points | n | exact | {label} | instances | ms | Qhull, ms", rows)


def on_uniform(model: str, size: int) -> Record:
    """A model's test on the standard set of a size; empty if not run."""
    tests = load(f"{model}_sets")["tests"]
    return next((x for x in tests if (x["shape"], x["size"]) == ("uniform", size)), {})


def edge_hulls() -> str:
    return _any_size("convex_hull_edge", "area", "area covered")


def edge_triangulations() -> str:
    return _any_size("delaunay_edge", "coverage", "triangles found")
