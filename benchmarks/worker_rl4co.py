"""RL4CO's side of `versus.py`, with Lightning's loop and the check of tours left out."""

import sys

import torch
import turns
from rl4co.envs import TSPEnv
from rl4co.models.rl.reinforce.baselines import ExponentialBaseline
from rl4co.models.zoo.ptrnet.policy import PointerNetworkPolicy
from rl4co.utils.ops import batchify


def main(size: int) -> None:
    """Builds the model and answers the driver."""
    torch.manual_seed(0)
    env = TSPEnv(generator_params={"num_loc": size}, check_solution=False)
    policy = PointerNetworkPolicy(
        embed_dim=turns.WIDTH, hidden_dim=turns.WIDTH, tanh_clipping=turns.LOGIT_CLIP
    )
    baseline = ExponentialBaseline(beta=turns.AVERAGE_DECAY)
    optimizer = torch.optim.Adam(policy.parameters(), turns.LEARNING_RATE)
    fixed = env.reset(batch_size=[turns.BATCH])

    def train() -> int:
        batch = env.reset(batch_size=[turns.BATCH])
        played = policy(batch, env, phase="train", decode_type="sampling")
        average, _ = baseline.eval(batch, played["reward"], env)
        optimizer.zero_grad()
        (-(played["reward"] - average) * played["log_likelihood"]).mean().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        return 1

    def greedy() -> int:
        with torch.inference_mode():
            policy(fixed, env, phase="test", decode_type="greedy")
        return 1

    # Its pointer network has no way to sample one encoding many times, so the instance is repeated.
    copies = batchify(fixed[:1], turns.BATCH)

    def sample() -> int:
        with torch.inference_mode():
            policy(copies, env, phase="test", decode_type="sampling")["reward"].argmax()
        return 1

    facts = {
        "weights": sum(weight.numel() for weight in policy.parameters()),
        "threads": torch.get_num_threads(),
    }
    turns.serve({"train": train, "greedy": greedy, "sample": sample}, ["rl4co", "torch"], facts)


if __name__ == "__main__":
    main(int(sys.argv[1]))
