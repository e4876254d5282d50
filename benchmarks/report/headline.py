"""The README's table."""

from statistics import median

from benchmarks.records import load
from benchmarks.report.bahdanau import best_test
from benchmarks.report.bello import like_for_like, paper_gap
from benchmarks.report.cells import Table, find_test
from benchmarks.report.pretrained import best_fitting
from benchmarks.report.shops import TIMED, untuned_taillard
from benchmarks.report.solvers import ROUTERS, untuned_gap
from benchmarks.report.vinyals import on_uniform


def headlines() -> Table:
    yield "task | our method | ours | the paper | a peer"
    hull = f"{find_test(load('like_for_like/hull50'), 50)['accuracy_percent']:.1f}"
    yield "exact hulls of 50 points, %", "✓ pointer network", hull, 72.6, "Qhull: 100"
    edge = f"{on_uniform('convex_hull_edge', 500)['accuracy_percent']:.1f}"
    yield "exact hulls of 500 points, %", "edge by edge, an easier task", edge, 1.3, "Qhull: 100"
    mesh = f"{find_test(load('like_for_like/delaunay10'), 10)['accuracy_percent']:.1f}"
    yield "exact triangulations of 10 points, %", "✓ pointer network", mesh, 22.6, "Qhull: 100"
    gaps = f"{like_for_like('tsp20', 'greedy')['gap_percent']:.1f}", paper_gap("tsp20", "greedy")
    local = load("tsp20_searches")["tests"]["greedy"]["baselines"]["ortools"]["gap_percent"]
    yield "tours of 20 cities, gap", "✓ actor-critic, greedy", *gaps, f"OR-Tools: {local:.1f}"
    errors = f"{best_test('spelling_10_0.3_paper_critic_actor_critic')['cer_percent']:.1f}"
    yield "spelling, character errors, %", "✓ actor-critic", errors, 17.3, ""
    gain = f"{best_test('translation_paper_critic_actor_critic')['gain']:.1f}"
    yield "Multi30k, BLEU over log-likelihood", "✓ actor-critic", gain, "2.4, on IWSLT", ""
    tsplib, lkh = (untuned_gap("shipped/tsplib", solver) for solver in ("search", "lkh"))
    yield "60 TSPLIB files in 10 s, gap", "a Transformer imitating LKH", tsplib, "", f"LKH: {lkh}"
    routes, rule, pyvrp = (untuned_gap("routing/X", solver) for solver in ROUTERS)
    routes, pyvrp = f"{routes} ({rule} unlearned)", f"PyVRP, one core: {pyvrp}"
    yield "8 CVRPLIB X files in 10 s, gap", "ruin and rebuild", routes, "", pyvrp
    ours, control, cp_sat = (untuned_taillard(solver) for solver in TIMED)
    ours, cp_sat = f"{ours} ({control} unlearned)", f"CP-SAT: {cp_sat}"
    yield "27 Taillard job shops in 10 s, gap", "samples, then tabu search", ours, "", cp_sat
    short, start = (load(f"fitting/{name}")["test"] for name in (best_fitting(), "likelihood"))
    fits = f"{short['fit_percent']:.0f}, from {start['fit_percent']:.0f}"
    yield "translations no longer than their source, %", "t5-small, tuned to a reward", fits, "", ""
    rates = next(x["rates"] for x in load("training_rate")["results"] if x["size"] == 50)
    rate, rl4co = (f"{median(rates[x]):.0f}" for x in ("jax0.12 moving_average", "rl4co"))
    yield "training on 50 cities, instances/s", "pointer network", rate, "", f"RL4CO: {rl4co}"
