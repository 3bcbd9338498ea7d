"""PPO on the market in one file, in the manner of CleanRL: Gymnasium's vector API and a module.

python examples/ppo.py --steps 2000000
"""

import argparse

import gymnasium as gym
import numpy as np
import torch

from crowd_agents import SharedNetwork

NUM_ENVS, ROLLOUT, EPOCHS, MINIBATCHES = 256, 32, 2, 8
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.005, 0.8, 0.2, 0.003, 0.01


@torch.no_grad()
def collect(envs, network, inputs, finished):
    """One rollout with its advantages, and the network's inputs after it."""
    seen, steps = [], []
    for _ in range(ROLLOUT):
        action, log_prob, _, value = network.decide(inputs)
        obs, reward, over, _, info = envs.step(action.numpy())
        if over.any():
            finished.extend(info["final_info"]["accuracy"][over])
        seen.append(inputs)
        steps.append((action, log_prob, value, torch.tensor(reward).float(), torch.tensor(~over)))
        inputs = network.read(obs, info["action_mask"])
    actions, log_probs, values, rewards, goes_on = map(torch.stack, zip(*steps))
    advantages, ahead, later = torch.empty_like(values), network.decide(inputs).values, 0.0
    for t in reversed(range(ROLLOUT)):  # no discount, which would pay for haste
        later = rewards[t] - values[t] + goes_on[t] * (ahead + GAE_LAMBDA * later)
        advantages[t], ahead = later, values[t]
    seen = {name: torch.cat([own[name] for own in seen]) for name in inputs}
    rollout = actions, log_probs, advantages, advantages + values
    return seen, [each.flatten() for each in rollout], inputs


def loss_of(network, inputs, actions, old_log_probs, advantages, returns):
    _, log_probs, entropy, values = network.decide(inputs, actions)
    ratio = (log_probs - old_log_probs).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return (VALUE_WEIGHT * (values - returns).square() - gain - ENTROPY * entropy).mean()


def main(steps, seed, n_items):
    torch.manual_seed(seed)
    envs = gym.make_vec(
        "crowd_env:CrowdMarket-v0",
        NUM_ENVS,
        autoreset_mode="SameStep",
        n_items=n_items,
        reward="expected",  # what an answer promises, without its luck
    )
    network = SharedNetwork(envs)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    obs, info = envs.reset(seed=seed)
    inputs, finished = network.read(obs, info["action_mask"]), []
    for done in range(0, steps, NUM_ENVS * ROLLOUT):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        seen, rollout, inputs = collect(envs, network, inputs, finished)
        for _ in range(EPOCHS):
            for rows in torch.randperm(NUM_ENVS * ROLLOUT).chunk(MINIBATCHES):
                optimizer.zero_grad()
                batch = {name: each[rows] for name, each in seen.items()}
                loss_of(network, batch, *(each[rows] for each in rollout)).backward()
                optimizer.step()
        if len(finished) >= NUM_ENVS:
            print(f"{done + NUM_ENVS * ROLLOUT:>9} steps: accuracy {np.mean(finished):.4f}")
            finished.clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-items", type=int, default=50)
    main(**vars(parser.parse_args()))
