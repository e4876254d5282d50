"""RL4CO's side of `time_to_gap.py`: a network of the same size, with standardised advantages."""

import gap_settings
import torch
from rl4co.envs import TSPEnv
from rl4co.models.zoo.am import AttentionModelPolicy
from rl4co.utils.ops import unbatchify


def make_optimizers(settings: gap_settings.Settings, weights: list) -> list:
    """Adam; or as in jaxseq, Muon for the large matrices and Adam for the rest."""
    rate = settings.learning_rate
    if settings.optimizer == "adam":
        return [torch.optim.Adam(weights, rate)]
    large = [w for w in weights if w.ndim == 2 and min(w.shape) > 8]
    rest = [w for w in weights if all(w is not matrix for matrix in large)]
    muon = torch.optim.Muon(large, rate, weight_decay=0.0, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.Adam(rest, rate)]


def main() -> None:
    """The cities lie in [-1, 1]², as jaxseq's do, so lengths are halved."""
    (settings, seed, _), began = gap_settings.arguments(), gap_settings.clock()
    torch.manual_seed(seed)
    square = {"num_loc": gap_settings.SIZE, "min_loc": -1.0, "max_loc": 1.0}
    env = TSPEnv(generator_params=square, check_solution=False)
    shape = {"embed_dim": 64, "num_encoder_layers": 3, "num_heads": 4, "feedforward_hidden": 128}
    policy = AttentionModelPolicy(env_name="tsp", normalization="instance", **shape)
    optimizers, samples = make_optimizers(settings, list(policy.parameters())), settings.samples
    setup = gap_settings.clock() - began

    def step(rate: float) -> None:
        batch = env.reset(batch_size=[settings.batch_size])
        played = policy(batch, env, decode_type="sampling", multisample=True, num_samples=samples)
        reward, likelihood = (unbatchify(played[x], samples) for x in ("reward", "log_likelihood"))
        advantage = (reward - reward.mean(1, keepdim=True)) / (reward.std(1, keepdim=True) + 1e-3)
        policy.zero_grad()
        (-advantage * likelihood / gap_settings.SIZE).mean().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()

    def greedy_length() -> float:
        held_out = env.reset(batch_size=[len(gap_settings.cities(seed))])
        held_out["locs"] = torch.tensor(2 * gap_settings.cities(seed) - 1)
        with torch.inference_mode():
            return -policy(held_out, env, decode_type="greedy")["reward"].mean().item() / 2

    gap_settings.run_out(step, greedy_length, setup)


if __name__ == "__main__":
    main()
