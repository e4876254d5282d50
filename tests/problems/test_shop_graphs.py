"""A shop's disjunctive graph."""

import jax
import numpy as np

from jaxseq._support.trees import rows
from jaxseq.problems import JobShop, stack_shops


def test_the_view_joins_what_is_left_of_jobs_and_machines():
    jobs = [[[(0, 1)], [(1, 4), (0, 6)]], [[(1, 3)], [(0, 2)]]]
    shop, problem = rows(stack_shops([jobs], (3, 5, 2, 3)), 0), JobShop(graph=True)
    graph, _ = jax.jit(lambda x: problem.observe(x, problem.step(x, problem.reset(x), 0)))(shop)
    names = ["A", "B", "-", "a1", "a2", "b1", "b2", "-", "0", "1", "-"]
    mask, edges = np.array(graph.mask), np.array(graph.edges)
    assert [names[i] for i in np.flatnonzero(mask)] == ["A", "B", "a2", "b1", "b2", "0", "1"]
    live = sorted((names[a], names[b]) for a, b in edges if a >= 0 and mask[a] and mask[b])
    mutual = [("b1", "b2"), ("a2", "0"), ("a2", "1"), ("b1", "1"), ("b2", "0")]
    to_jobs = [("a2", "A"), ("b1", "B"), ("b2", "B")]
    assert live == sorted([*to_jobs, *mutual, *(pair[::-1] for pair in mutual)])
