"""Measures optimal tours, A1, A2 and A3 on the standard test sets, for classical_tours.json."""

from pathlib import Path

from jaxseq.files import Cities
from jaxseq.files.writing import write_json
from jaxseq.labels import make_labels
from jaxseq.reference.tours import MAX_HELD_KARP_SIZE
from jaxseq.tasks.statistics import mean_and_error
from jaxseq.tasks.task import standard_test_set

INSTANCES = {5: 10_000, 10: 10_000, 20: 1000, 25: 1000, 30: 1000, 40: 1000, 50: 1000}


def main() -> None:
    """Solves the first instances of each test set with each solver."""
    tests = []
    for size, count in INSTANCES.items():
        points = list(standard_test_set(size, count))
        cities = [Cities("test", "EUCLIDEAN", xy) for xy in points]
        test: dict[str, float | None] = {"size": size, "instances": count}
        for solver in ("exact", "a1", "a2", "a3"):
            if solver != "exact" or size <= MAX_HELD_KARP_SIZE:
                lengths = map(Cities.tour_length, cities, make_labels(solver, points))
                test |= mean_and_error(solver, list(lengths))
        tests.append(test)
    command = "python benchmarks/results/classical_tours.py"
    write_json(Path(__file__).with_suffix(".json"), {"command": command, "tests": tests})


if __name__ == "__main__":
    main()
