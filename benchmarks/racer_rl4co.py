"""RL4CO's side of `time_to_length.py`, without Lightning's loop and the check of tours."""

import race
import torch
import turns
from rl4co.envs import TSPEnv
from rl4co.models.rl.reinforce.baselines import ExponentialBaseline, SharedBaseline
from rl4co.models.zoo.ptrnet.policy import PointerNetworkPolicy
from rl4co.utils.ops import batchify, unbatchify


def make_optimizers(settings: race.Settings, weights: list) -> list:
    """Adam; or as in jaxseq, Muon for the large matrices and Adam for the rest."""
    rate = settings.learning_rate
    if settings.optimizer == "adam":
        return [torch.optim.Adam(weights, rate)]
    large = [w for w in weights if w.ndim == 2 and min(w.shape) > 8]
    rest = [w for w in weights if all(w is not matrix for matrix in large)]
    muon = torch.optim.Muon(large, rate, weight_decay=0.0, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.Adam(rest, rate)]


def main() -> None:
    """The cities lie in [-1, 1]², which the network learns from sooner, so lengths are halved."""
    (settings, seed, _), began = race.arguments(), race.clock()
    torch.manual_seed(seed)
    square = {"num_loc": race.SIZE, "min_loc": -1.0, "max_loc": 1.0}
    env = TSPEnv(generator_params=square, check_solution=False)
    policy = PointerNetworkPolicy(
        embed_dim=turns.WIDTH, hidden_dim=turns.WIDTH, tanh_clipping=turns.LOGIT_CLIP
    )
    shared = settings.samples > 1
    baseline = SharedBaseline() if shared else ExponentialBaseline(beta=turns.AVERAGE_DECAY)
    optimizers = make_optimizers(settings, list(policy.parameters()))
    warmups = [
        torch.optim.lr_scheduler.LambdaLR(one, lambda step: min(1, (step + 1) / race.WARMUP_STEPS))
        for one in optimizers
    ]
    setup = race.clock() - began
    held_out = env.reset(batch_size=[len(race.cities(seed))])
    held_out["locs"] = torch.tensor(2 * race.cities(seed) - 1)

    def train(steps: int) -> None:
        for _ in range(steps):
            batch = batchify(env.reset(batch_size=[settings.batch_size]), settings.samples)
            played = policy(batch, env, phase="train", decode_type="sampling")
            reward = unbatchify(played["reward"] / 2, settings.samples)
            likelihood = unbatchify(played["log_likelihood"], settings.samples)
            policy.zero_grad()
            (-(reward - baseline.eval(batch, reward, env)[0]) * likelihood).mean().backward()
            torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
            for part in (*optimizers, *warmups):
                part.step()

    def greedy_length() -> float:
        with torch.inference_mode():
            played = policy(held_out, env, phase="test", decode_type="greedy")
        return -played["reward"].mean().item() / 2

    race.run(train, greedy_length, setup)


if __name__ == "__main__":
    main()
