"""RL4CO's side of `attention_rate.py`, without Lightning's loop and the check of tours."""

import copy
import sys

import numpy as np
import torch
import turns
from attention_settings import LEARNING_RATE, METHODS
from rl4co.envs import TSPEnv
from rl4co.models.zoo.am import AttentionModelPolicy
from rl4co.utils.ops import unbatchify


def write_sample(policy: torch.nn.Module, env: TSPEnv, path: str) -> None:
    """The weights, and for a few instances, sampled tours with each step's logits."""
    logits = []
    hook = policy.decoder.register_forward_hook(lambda *call: logits.append(call[2][0].clone()))
    cities = env.reset(batch_size=[4])
    with torch.inference_mode():
        played = policy.eval()(cities.clone(), env, decode_type="sampling", return_actions=True)
    hook.remove()
    sample = {"xy": cities["locs"], "tours": played["actions"], "logits": torch.stack(logits, 1)}
    np.savez(path, **{name: x.numpy() for name, x in (policy.state_dict() | sample).items()})
    policy.train()


def main(name: str, size: int, path: str) -> None:
    """Builds the model and answers the driver."""
    torch.manual_seed(0)
    method, env = METHODS[name], TSPEnv(generator_params={"num_loc": size}, check_solution=False)
    policy = AttentionModelPolicy(
        env_name="tsp",
        num_encoder_layers=method.layers,
        normalization=method.normalisation,
        use_graph_context=method.graph_context,
    )
    champion = copy.deepcopy(policy).eval()
    optimizer = torch.optim.Adam(policy.parameters(), LEARNING_RATE)

    def train() -> int:
        batch = env.reset(batch_size=[method.batch])
        if name == "pomo":
            played = policy(batch, env, decode_type="multistart_sampling", num_starts=size)
            reward, likelihood = (unbatchify(played[x], size) for x in ("reward", "log_likelihood"))
            baseline = reward.mean(dim=1, keepdim=True)
        else:
            with torch.no_grad():
                baseline = champion(batch.clone(), env, decode_type="greedy")["reward"]
            played = policy(batch, env, decode_type="sampling")
            reward, likelihood = played["reward"], played["log_likelihood"]
        optimizer.zero_grad()
        (-(reward - baseline) * likelihood).mean().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        return 1

    train()  # So that the normalisation's weights and statistics are not their first.
    write_sample(policy, env, path)
    turns.serve({"train": train}, ["rl4co", "torch"], {}, method.batch)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
