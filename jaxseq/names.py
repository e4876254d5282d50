"""What a user chooses between by name. The command line reads this before it imports JAX."""

EXPERIMENTS = (
    "tsp",
    "knapsack",
    "convex_hull",
    "delaunay",
    "tsp_supervised",
    "spelling",
    "translation",
)
POINT_PROBLEMS = ("tsp", "convex_hull", "delaunay")
PROBLEMS = (*POINT_PROBLEMS, "knapsack")
SEARCHES = ("greedy", "beam", "sample", "active")
SOLVERS = {
    "tsp": ("exact", "lkh", "ortools", "christofides", "nearest", "random", "a1", "a2", "a3"),
    "knapsack": ("exact", "greedy", "random"),
}
