import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import rl


def test_monte_carlo_td_and_lstd_reach_the_values_of_linear_algebra():
    moves = np.array([[0.1, 0.5, 0.2, 0.2], [0.3, 0.0, 0.4, 0.3], [0.2, 0.2, 0.1, 0.5]])
    pay, discount, rng = np.array([1.0, -2.0, 3.0]), 0.9, np.random.default_rng(0)
    true = np.linalg.solve(np.eye(3) - discount * moves[:, :3], pay)
    states = [rng.integers(0, 3, 20_000)]
    for _ in range(40):
        drawn = np.sum(rng.random((20_000, 1)) > moves.cumsum(axis=1)[states[-1]], axis=1)
        states.append(np.where((states[-1] < 0) | (drawn == 3), -1, drawn))
    s = np.stack(states, axis=1)
    r, sizes = pay[s], 1 / (5 + np.arange(len(s)) / 4)

    for update in (rl.monte_carlo_update, rl.td_update):

        def learn(values, episode, update=update):
            return update(values, *episode, discount), None

        assert_allclose(jax.lax.scan(learn, jnp.zeros(3), (s, r, sizes))[0], true, atol=0.1)
    x = np.eye(4, 3)[s]
    going = discount * (s[:, 1:] >= 0).ravel()
    found = rl.lstd(x[:, :-1].reshape(-1, 3), r[:, :-1].ravel(), going, x[:, 1:].reshape(-1, 3))
    assert_allclose(found, true, atol=0.05)


def test_targets_stop_at_the_end_and_carry_no_gradient():
    log_probs = jnp.log(jnp.array([[0.5, 0.5, 0.0]] * 4))
    values = jnp.array([[0.25, 0.75, jnp.nan]] * 4)
    rewards, mask = jnp.array([0.0, 0.0, 1.0, 9.0]), jnp.arange(4) < 3
    assert_allclose(rl.critic_targets(rewards, log_probs, values, mask), [0.5, 0.5, 1, 0])
    leak = jax.grad(lambda q: rl.critic_targets(rewards, log_probs, q, mask).sum())(values)
    assert not leak.any()


def test_the_variance_penalty_leaves_out_what_is_not_allowed():
    values = jnp.array([[1.0, 3.0, jnp.nan], [1.0, 2.0, 3.0]])
    allowed = jnp.array([[True, True, False], [False] * 3])
    assert_array_equal(rl.variance_penalty(values, allowed), [2, 0])
    gradient = jax.grad(lambda q: rl.variance_penalty(q, allowed).sum())(values)
    assert_array_equal(gradient, [[-2, 2, 0], [0, 0, 0]])


def test_the_td_error_drives_both_the_actor_and_the_critic():
    values, rewards = jnp.array([1.0, 4.0, jnp.nan]), jnp.array([2.0, 3.0, 9.0])
    loss = jax.grad(rl.one_step_actor_critic_loss, (0, 1))
    gradients = loss(-jnp.ones(3), values, rewards, jnp.arange(3) < 2, 0.5)
    assert_array_equal(gradients, [[-(2 + 0.5 * 4 - 1), -(3 - 4), 0]] * 2)


def test_a_delayed_copy_moves_by_its_rate():
    assert rl.polyak_update({"w": 8.0}, {"w": 0.0}, 0.25) == {"w": 6.0}
