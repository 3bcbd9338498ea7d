"""The market's crowds, answers and money. Its belief is free to improve, and so is left out."""

import json

import gymnasium as gym
import numpy as np

import crowd_env

from .episodes import SHIPPED, SUITE_FOLDER, WORKERS, checksum, small_table

MARKET = "CrowdMarket-v0"
FITTED = str(SUITE_FOLDER / "crowds" / "dog.json")
SMALL = {"n_items": 4, "budget": [3, 6]}
CASES = {
    "default": {"n_items": 4},
    "people": SMALL | {"crowd": "people", "n_classes": 2},
    "judges": SMALL | {"crowd": "judges", "prices": {"model": 0.3, "expert": 2}},
    "random": SMALL | {"crowd": "random", "n_classes": 4, "cost_weight": 0.1},
    "sparse": SMALL | {"crowd": "people", "n_people": 7, "people_per_item": 3},
    "rounds": SMALL | {"crowd": "mixed", "round_size": 3},
    "fitted": SMALL | {"crowd": FITTED},
    "replay": {"dataset": small_table(3), "prices": {"expert": 2.5}, "budget": 20, "round_size": 3},
}
INFO = "item", "worker", "label", "items", "workers", "labels", "cost", "spent", "remaining", "step"
HIDDEN = "truth", "shares", "truth_given_state", "group_confusion", "confusion", "apparent", "hard"


def _action(mask, step):
    """An open request. Now and then it is any request, or the stop."""
    if step % 17 == 16:
        return len(mask) - 1
    choices = np.arange(len(mask) - 1) if step % 7 == 5 else np.flatnonzero(mask[:-1])
    return int(choices[(step * step * 7 + step // 2) % len(choices)])


def _seen(env, obs, info):
    parts = env.unwrapped.problem.unpack(obs["belief"])
    seen = {name: parts[name] for name in ("counts", "answers", "prices", "remaining")}
    seen |= {name: info[name] for name in (*INFO, "action_mask") if name in info}
    seen["history"] = obs["history"]
    return {name: checksum(value) if np.ndim(value) else value for name, value in seen.items()}


def _crowd(env):
    hidden = env.unwrapped.hidden
    drawn = {name: checksum(hidden[name]) for name in HIDDEN if np.size(hidden.get(name, ()))}
    return drawn | {"episode": env.unwrapped.episode}


def single(source, arguments, steps=24):
    """The layout, the crowds, and the steps that fixed actions give, across episodes."""
    env = crowd_env.AnswerHistory(gym.make(source, **arguments))
    obs, info = env.reset(seed=3)
    parts = env.unwrapped.problem.unpack(obs["belief"])
    crowds, seen = [_crowd(env)], [_seen(env, obs, info)]
    for step in range(steps):
        obs, _, terminated, _, info = env.step(_action(info["action_mask"], step))
        seen.append(_seen(env, obs, info) | {"terminated": int(terminated)})
        if terminated:
            obs, info = env.reset()
            crowds.append(_crowd(env))
    layout = [[name, np.shape(part)] for name, part in zip(parts._fields, parts)]
    return {"parts": layout, "actions": int(env.action_space.n), "crowds": crowds, "steps": seen}


def vector(arguments, steps=16):
    envs = gym.make_vec(MARKET, 3, autoreset_mode="SameStep", **arguments)
    (_, info), seen = envs.reset(seed=3), []
    for step in range(steps):
        actions = [_action(mask, step + n) for n, mask in enumerate(info["action_mask"])]
        _, _, terminated, _, info = envs.step(np.array(actions))
        own = {name: checksum(info[name]) for name in INFO if name in info}
        seen.append(own | {"terminated": checksum(terminated), "truth": checksum(envs.truth)})
    return seen


def suite_cells():
    """Suite 2's cells as its shipped results describe them, and its fitted crowds."""
    table = json.loads(SHIPPED[1].read_bytes())["table"]
    frozen = "group", "env", "arguments", "aggregator", "seed", "episodes", "measure"
    for cell in table:
        yield cell["cell"], {key: cell[key] for key in (*frozen, "floor_policy", "ceiling_kind")}
    for name in ("dog", "rte", "web"):
        yield f"{name}.json", drawn_answers(str(SUITE_FOLDER / "crowds" / f"{name}.json"))


def drawn_answers(crowd):
    """What a fitted crowd is to a user: the episode that a seed draws from it."""
    found = single(MARKET, {"crowd": crowd, "n_items": 3, "budget": 8}, steps=6)
    return {"crowds": found["crowds"], "labels": [step["label"] for step in found["steps"]]}


# Tiny runs of the graph network: the folder's name, and its settings.
GRAPH_RUNS = {
    "market-es": {"env_id": MARKET, "algo": "es", "imitate": "voi"},
    "market-ppo": {"env_id": MARKET, "algo": "ppo", "imitate": "voi"},
    "workers-es": {"env_id": WORKERS, "algo": "es", "imitate": "joint"},
}
