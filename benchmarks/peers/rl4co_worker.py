"""RL4CO's worker. Lightning's loop and the check of tours are left out."""

import copy
from typing import Any

import numpy as np
import torch
from rl4co.envs import TSPEnv
from rl4co.models.rl.reinforce.baselines import ExponentialBaseline
from rl4co.models.zoo.am import AttentionModelPolicy
from rl4co.models.zoo.ptrnet.policy import PointerNetworkPolicy
from rl4co.utils.ops import batchify, unbatchify

from benchmarks.peers import rules


def descend(policy: torch.nn.Module, loss: torch.Tensor, *optimizers: torch.optim.Optimizer) -> int:
    """One step along the clipped gradient, which counts as one batch."""
    policy.zero_grad()
    loss.mean().backward()
    torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
    for optimizer in optimizers:
        optimizer.step()
    return 1


def training(size: int) -> rules.Job:
    """The pointer network, against a moving average."""
    env = TSPEnv(generator_params={"num_loc": size}, check_solution=False)
    policy = PointerNetworkPolicy(
        embed_dim=rules.WIDTH, hidden_dim=rules.WIDTH, tanh_clipping=rules.LOGIT_CLIP
    )
    baseline = ExponentialBaseline(beta=rules.AVERAGE_DECAY)
    optimizer = torch.optim.Adam(policy.parameters(), rules.POINTER_RATE)
    fixed = env.reset(batch_size=[rules.BATCH])

    def train() -> int:
        batch = env.reset(batch_size=[rules.BATCH])
        played = policy(batch, env, phase="train", decode_type="sampling")
        average, _ = baseline.eval(batch, played["reward"], env)
        return descend(policy, -(played["reward"] - average) * played["log_likelihood"], optimizer)

    def greedy() -> int:
        with torch.inference_mode():
            policy(fixed, env, phase="test", decode_type="greedy")
        return 1

    # Its pointer network has no way to sample one encoding many times, so the instance is repeated.
    copies = batchify(fixed[:1], rules.BATCH)

    def sample() -> int:
        with torch.inference_mode():
            policy(copies, env, phase="test", decode_type="sampling")["reward"].argmax()
        return 1

    facts = {
        "weights": sum(weight.numel() for weight in policy.parameters()),
        "threads": torch.get_num_threads(),
    }
    return rules.Job({"train": train, "greedy": greedy, "sample": sample}, facts)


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


def attention(name: str, size: int, path: str) -> rules.Job:
    """One of the papers' methods. What jaxseq's worker starts from is written to `path`."""
    method = rules.METHODS[name]
    env = TSPEnv(generator_params={"num_loc": size}, check_solution=False)
    policy = AttentionModelPolicy(
        env_name="tsp",
        num_encoder_layers=method.layers,
        normalization=method.normalisation,
        use_graph_context=method.graph_context,
    )
    champion = copy.deepcopy(policy).eval()
    optimizer = torch.optim.Adam(policy.parameters(), rules.ATTENTION_RATE)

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
        return descend(policy, -(reward - baseline) * likelihood, optimizer)

    train()  # So that the normalisation's weights and statistics are not their first.
    write_sample(policy, env, path)
    return rules.Job({"train": train}, {}, method.batch)


def make_optimizers(settings: rules.Race, weights: list) -> list:
    """Adam; or as in jaxseq, Muon for the large matrices and Adam for the rest."""
    rate = settings.learning_rate
    if settings.optimizer == "adam":
        return [torch.optim.Adam(weights, rate)]
    large = [w for w in weights if w.ndim == 2 and min(w.shape) > 8]
    rest = [w for w in weights if all(w is not matrix for matrix in large)]
    muon = torch.optim.Muon(large, rate, weight_decay=0.0, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.Adam(rest, rate)]


def race(*given: Any) -> rules.Job:
    """With standardised advantages. Cities lie in [-1, 1]², as jaxseq's do, so lengths halve."""
    settings = rules.Race(*given)
    began = settings.clock()
    torch.manual_seed(settings.seed)
    square = {"num_loc": rules.RACE_SIZE, "min_loc": -1.0, "max_loc": 1.0}
    env = TSPEnv(generator_params=square, check_solution=False)
    shape = {"embed_dim": 64, "num_encoder_layers": 3, "num_heads": 4, "feedforward_hidden": 128}
    policy = AttentionModelPolicy(env_name="tsp", normalization="instance", **shape)
    optimizers, samples = make_optimizers(settings, list(policy.parameters())), settings.samples
    setup = settings.clock() - began

    def step(rate: float) -> None:
        batch = env.reset(batch_size=[settings.batch_size])
        played = policy(batch, env, decode_type="sampling", multisample=True, num_samples=samples)
        reward, likelihood = (unbatchify(played[x], samples) for x in ("reward", "log_likelihood"))
        advantage = (reward - reward.mean(1, keepdim=True)) / (reward.std(1, keepdim=True) + 1e-3)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
        descend(policy, -advantage * likelihood / rules.RACE_SIZE, *optimizers)

    def greedy_length() -> float:
        held_out = env.reset(batch_size=[len(settings.cities())])
        held_out["locs"] = torch.tensor(2 * settings.cities() - 1)
        with torch.inference_mode():
            return -policy(held_out, env, decode_type="greedy")["reward"].mean().item() / 2

    return settings.run(step, greedy_length, setup)


if __name__ == "__main__":
    torch.manual_seed(0)
    rules.serve([training, attention, race], ["rl4co", "torch"])
