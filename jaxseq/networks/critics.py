"""Networks that predict the return, of a state or of each choice."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxseq._support.shapes import check_shapes
from jaxseq.networks.layers import LSTM, AdditiveAttention, LSTMState, homogeneous, weight_init
from jaxseq.networks.pointer import PointerMemory, PointerNetwork
from jaxseq.networks.policy import Policy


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
        check_shapes("the mask [n], the features [n, d]", mask, features, advice="")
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


class DuelingPointer(Policy):
    """A Q critic for actions that point at inputs: a state's value, plus each choice's advantage.

    A bare pointer would spend the range of its tanh on the return that all choices share. The
    split is that of Wang et al. (2016).

    Attributes:
        width: of the pointer network.
    """

    width: int = 64

    def setup(self) -> None:
        self.pointer = PointerNetwork(self.width, glimpses=0)
        self.value = nn.Dense(1, kernel_init=nn.initializers.zeros)

    def encode(self, features: Array, mask: Array) -> tuple[PointerMemory, LSTMState]:
        """Reads features [n, d]."""
        return self.pointer.encode(features, mask)

    def step(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_action: Array,
        view: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """Values the n inputs. The state's value also reads those that may still be chosen."""
        scores, carry = self.pointer.step(memory, carry, previous_action, view, allowed)
        return self._values(memory, scores, carry, allowed), carry

    def unroll(
        self,
        memory: PointerMemory,
        carry: LSTMState,
        previous_actions: Array,
        views: Array | None,
        allowed: Array,
    ) -> tuple[Array, LSTMState]:
        """All steps at once."""
        scores, carries = self.pointer.unroll(memory, carry, previous_actions, views, allowed)
        return self._values(memory, scores, carries, allowed), carries

    def _values(
        self, memory: PointerMemory, scores: Array, carry: LSTMState, allowed: Array
    ) -> Array:
        count = jnp.sum(allowed, axis=-1, keepdims=True)
        left = jnp.append(allowed.astype(scores.dtype) @ memory.outputs, count, axis=-1)
        value = self.value(jnp.append(carry[0], left / allowed.shape[-1] ** 0.5, axis=-1))
        total = jnp.sum(scores, axis=-1, where=allowed, keepdims=True)
        return value + scores - total / jnp.maximum(count, 1)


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
        check_shapes("the features [n, d], allowed [steps, n]", features, allowed, advice="")
        inputs = homogeneous(features, mask)
        embedded = nn.relu(nn.Dense(self.width, use_bias=False, name="embedding")(inputs))
        remaining = allowed.astype(embedded.dtype) @ embedded / jnp.maximum(jnp.sum(mask), 1)
        started = jnp.arange(len(actions))[:, None] > 0
        latest = jnp.where(started, inputs[jnp.roll(actions, 1)], 0.0)
        first = jnp.where(started, inputs[actions[0]], 0.0)
        state = jnp.concatenate([remaining, latest, first], axis=-1)
        hidden = nn.relu(nn.Dense(self.width, name="hidden")(state))
        return nn.Dense(1, name="value")(hidden)[:, 0]
