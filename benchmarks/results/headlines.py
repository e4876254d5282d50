"""The README's table."""

from statistics import median

from cells import NOT_RUN, Record, find_test, load, table
from geometry_tables import on_uniform
from routing_tables import routing_gap
from search_tables import like_for_like, paper_greedy_gap
from shipped_tables import mean_gap
from text_tables import best_test


def _short(test: Record, key: str) -> str:
    return f"{test[key]:.1f}" if test else NOT_RUN


def headlines() -> str:
    hull = _short(find_test(load("like_for_like/hull50"), 50), "accuracy_percent")
    edge = _short(on_uniform("convex_hull_edge", 500), "accuracy_percent")
    mesh = _short(find_test(load("like_for_like/delaunay10"), 10), "accuracy_percent")
    tours = _short(like_for_like("tsp20", "greedy"), "gap_percent")
    local = _short(load("tsp20_searches")["tests"]["greedy"]["baselines"]["ortools"], "gap_percent")
    paper = paper_greedy_gap(20)
    errors = _short(best_test("spelling_10_0.3_paper_critic_actor_critic"), "cer_percent")
    gain = _short(best_test("translation_paper_critic_actor_critic"), "gain")
    tsplib, lkh = (mean_gap("tsplib", solver) for solver in ("search", "lkh"))
    routes, rule, pyvrp = (routing_gap("X", x) for x in ("routing", "routing_rule", "pyvrp"))
    rates = next(x["rates"] for x in load("training_rate")["results"] if x["size"] == 50)
    rate, rl4co = (f"{median(rates[x]):.0f}" for x in ("jax0.12 moving_average", "rl4co"))
    routes, pyvrp = f"{routes} ({rule} unlearned)", f"PyVRP, one core: {pyvrp}"
    rows: list[list[object]] = [
        ["exact hulls of 50 points, %", "✓ pointer network", hull, 72.6, "Qhull: 100"],
        ["exact hulls of 500 points, %", "edge by edge, an easier task", edge, 1.3, "Qhull: 100"],
        ["exact triangulations of 10 points, %", "✓ pointer network", mesh, 22.6, "Qhull: 100"],
        ["tours of 20 cities, gap", "✓ actor-critic, greedy", tours, paper, f"OR-Tools: {local}"],
        ["spelling, character errors, %", "✓ actor-critic", errors, 17.3, ""],
        ["Multi30k, BLEU over log-likelihood", "✓ actor-critic", gain, "2.4, on IWSLT", ""],
        ["60 TSPLIB files in 10 s, gap", "a Transformer imitating LKH", tsplib, "", f"LKH: {lkh}"],
        ["8 CVRPLIB X files in 10 s, gap", "ruin and rebuild", routes, "", pyvrp],
        ["training on 50 cities, instances/s", "pointer network", rate, "", f"RL4CO: {rl4co}"],
    ]
    return table("task | our method | ours | the paper | a peer", rows)
