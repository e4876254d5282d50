"""Networks that predict the return, for use as baselines."""

import chex
import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq.networks.layers import LSTM, AdditiveAttention, homogeneous, weight_init


class Critic(nn.Module):
    """Predicts an episode's return from the instance alone (Bello et al., 2016, section 4).

    An LSTM reads the inputs, a process block refines its last output by glimpsing at all of them,
    and two dense layers turn that into one number.

    Attributes:
        width: of every layer.
        process_steps: the number of glimpses.
        init_scale: as in `PointerNetwork`.
    """

    width: int = 128
    process_steps: int = 3
    init_scale: float | None = None

    @nn.compact
    def __call__(self, features: Array, mask: Array) -> Array:
        """Maps features [n, d] and their mask [n] to a scalar."""
        chex.assert_shape(features, (len(mask), None))
        init = weight_init(self.init_scale)
        inputs = homogeneous(features, mask)
        embedding = self.param("embedding", init, (inputs.shape[1], self.width))
        encoder = LSTM(self.width, self.init_scale, name="encoder")
        encoded, (state, _) = encoder.read(inputs, mask, embedding)
        process = AdditiveAttention(self.width, self.init_scale, name="process")
        keys = process.keys(encoded)
        for _ in range(self.process_steps):
            state = process.glimpse(keys, encoded, state, mask)
        hidden = nn.relu(nn.Dense(self.width, kernel_init=init, name="hidden")(state))
        return nn.Dense(1, kernel_init=init, name="value")(hidden)[0]


class StateCritic(nn.Module):
    """Predicts the return still to come at each step, where actions point at inputs.

    A state is described by the inputs that may still be chosen, the latest choice and the first.

    Attributes:
        width: of every layer.
    """

    width: int = 128

    @nn.compact
    def __call__(self, features: Array, mask: Array, actions: Array, allowed: Array) -> Array:
        """Values the state before each action. No value depends on that action or a later one.

        Args:
            features: [n, d]
            mask: [n], False on padding.
            actions: [steps]
            allowed: [steps, n], as it was before each action.

        Returns:
            [steps]
        """
        chex.assert_shape([features, allowed], [(len(mask), None), (len(actions), len(mask))])
        inputs = homogeneous(features, mask)
        embedded = nn.relu(nn.Dense(self.width, use_bias=False, name="embedding")(inputs))
        remaining = allowed.astype(embedded.dtype) @ embedded / jnp.maximum(jnp.sum(mask), 1)
        started = jnp.arange(len(actions))[:, None] > 0
        latest = jnp.where(started, inputs[jnp.roll(actions, 1)], 0.0)
        first = jnp.where(started, inputs[actions[0]], 0.0)
        state = jnp.concatenate([remaining, latest, first], axis=-1)
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(state))
        return nn.Dense(1, name="value")(hidden)[:, 0]
