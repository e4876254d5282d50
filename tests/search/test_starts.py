import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from dead_ends import Table
from helpers import cities, cvrplib_text, length, tiny_model, with_padding

import jaxseq
from jaxseq import search
from jaxseq.cli import main
from jaxseq.decoding import greedy, init_params, rollout, sample
from jaxseq.decoding.starts import first_choices
from jaxseq.networks import AttentionModel
from jaxseq.problems import TSP, Orders, PlainCVRP

KEY = jax.random.key(0)


def attention(problem):
    policy = AttentionModel(8, 1, 2, 8, "instance", logit_clip=10.0)
    params = jax.jit(lambda: init_params(policy, KEY, problem, problem.generate(KEY)))()
    return jaxseq.Model(policy, params, problem)


def test_first_choices_are_allowed_and_none_repeats_until_all_have_come():
    allowed = jnp.array([False, True, True, False, True])
    assert first_choices(allowed, 5).tolist() == [1, 2, 4, 1, 2]
    assert sorted(first_choices(allowed, 3, KEY).tolist()) == [1, 2, 4]


def test_multistart_is_the_best_greedy_tour_of_any_start_turn_and_mirror():
    model, instance = attention(TSP(7, center=False)), cities(7, seed=2)

    @jax.jit
    def tour(xy, first):
        def choose(key, t, log_probs):
            return jnp.where(t, greedy(key, t, log_probs), first)

        return rollout(*model, instance._replace(xy=xy), choose).actions

    turns = [(instance.xy - 0.5) @ np.linalg.matrix_power([[0, 1], [-1, 0]], k) for k in range(4)]
    maps = [x * np.array([1, side]) + 0.5 for side in (1, -1) for x in turns]
    lengths = np.array([[length(instance.xy, tour(xy, i)) for i in range(7)] for xy in maps])
    assert lengths.min() < lengths[0].min() - 1e-3
    padded = with_padding(instance, [0, 3])
    found = jax.jit(lambda: search.multistart(*model, padded))()
    assert length(padded.xy, found.actions[:7]) == pytest.approx(lengths.min(), 1e-5)
    assert -found.score == pytest.approx(lengths.min(), 1e-5)
    alone = jax.jit(lambda: search.multistart(*model, instance, symmetries=False))()
    assert -alone.score == pytest.approx(lengths[0].min(), 1e-5)


class WestFirst(TSP):
    """Its inherited symmetries are false."""

    def observe(self, instance, state):
        view, allowed = super().observe(instance, state)
        west = jnp.arange(len(allowed)) == jnp.argmin(instance.xy[:, 0])
        return view, jnp.where(allowed.all(), west, allowed)


def test_an_episode_that_a_false_symmetry_allowed_is_no_solution():
    parts = Table(), {"scores": jax.random.normal(KEY, (8, 7))}, WestFirst(7)
    batch = jax.vmap(TSP(7).generate)(jax.random.split(KEY, 8))
    found = jax.jit(jax.vmap(lambda x: search.multistart(*parts, x)))(batch)
    assert found.actions[:, 0].tolist() == batch.xy[..., 0].argmin(1).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("part", ["embeddings", "layer"])
def test_efficient_active_search_beats_its_own_sampling(part):
    model, instance = attention(TSP(14)), cities(14)

    @jax.jit
    def run(rate):
        adam = optax.adam(rate)
        options = {"part": part, "batch_size": 32}
        return search.efficient_active_search(*model, instance, KEY, 4800, adam, **options)

    (found, curve), (sampled, _) = run(0.1 if part == "embeddings" else 0.05), run(0.0)
    assert sorted(found.actions.tolist()) == list(range(14))
    assert length(instance.xy, found.actions) == pytest.approx(-float(curve[-1]), 1e-5)
    assert -found.score < 0.95 * -sampled.score


@pytest.mark.slow
def test_solve_and_evaluate_offer_them(tmp_path, capsys):
    xy = np.asarray(cities(6).xy)
    jaxseq.save_model(tmp_path / "model", attention(TSP(6)))
    flags = ["--search=multistart", "--instances=2", "--reference=none"]
    assert main(["evaluate", str(tmp_path / "model"), *flags]) == 0
    assert "multistart with 48 episodes" in capsys.readouterr().out
    (tmp_path / "x.vrp").write_text(cvrplib_text((100 * xy).astype(int), [0, 4, 4, 4, 9, 1], 9))
    routes = jaxseq.solve(
        tmp_path / "x.vrp", model=attention(PlainCVRP(6)), search="eas", samples=512
    )
    assert sorted(map(len, routes.solution)) in ([1, 1, 3], [1, 2, 2])


def test_a_network_with_nothing_to_adapt_is_refused():
    with pytest.raises(jaxseq.InputError, match="needs adapters, and a PointerNetwork has none"):
        jaxseq.solve(np.asarray(cities(5).xy), model=tiny_model(), search="eas")


def test_too_many_inputs_to_attend_to_are_refused():
    with pytest.raises(jaxseq.InputError, match="takes up to 2,000 inputs"):
        jaxseq.solve(np.asarray(cities(2001).xy), search="multistart")


def test_plain_routes_are_feasible_and_reach_the_optimum():
    problem, demands = PlainCVRP(4), np.array([0, 5, 2, 6, 3])
    xy = np.asarray(cities(5, seed=4).xy)
    orders = Orders(jnp.asarray(xy), jnp.asarray(demands), jnp.int32(9), jnp.ones(5, bool))

    def cost(stops):
        routes = np.split(stops, np.flatnonzero(np.equal(stops, 0)))
        return length(xy, stops) if max(demands[x].sum() for x in routes) <= 9 else np.inf

    best = min(cost([0, *x]) for x in itertools.permutations([0, 0, 0, 1, 2, 3, 4]))
    play = jax.vmap(
        lambda k: rollout(Table(), {"scores": jnp.zeros((6, 5))}, problem, orders, sample, k)
    )
    played = jax.jit(play)(jax.random.split(KEY, 500))
    costs = [cost([0, *x[x >= 0]]) for x in np.asarray(played.actions)]
    assert played.finished.all()
    np.testing.assert_allclose(-played.score, costs, rtol=1e-5)
    assert min(costs) == pytest.approx(best)
    jaxseq.check_problem(PlainCVRP(12, generated_only=True))
