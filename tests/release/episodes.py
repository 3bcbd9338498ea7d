"""Episodes, policies and aggregators, observed through the public interface alone."""

from pathlib import Path

import gymnasium as gym
import numpy as np

import crowd_env
import crowd_lab
import crowd_policies

# The shipped results and crowds, wherever the release on the path keeps them.
SUITE_FOLDER = next(Path(crowd_lab.__file__).parent.rglob("crowds")).parent
# The results of suites 1 and 2, where the installed release keeps them.
SHIPPED = sorted(SUITE_FOLDER.glob("results/[12].json")) or [
    SUITE_FOLDER / name for name in ("baselines.json", "baselines-2.json")
]


def small_table(n_classes=2, n_items=8, n_workers=5):
    """Uneven labels made by arithmetic, so that they do not depend on NumPy's generators."""
    row = np.arange(5 * n_items)
    truth = np.arange(n_items) * 5 // 3 % n_classes
    item = (row * row // 3 + row) % (n_items - 1)
    worker = (row * 7 // 2 + row // 11) % n_workers
    label = (truth[item] + (row * 13 % 10 < 1 + worker)) % n_classes
    truth[0] = -1
    indices = (part.astype(np.int32) for part in (item, worker, label))
    ids = (np.arange(count).astype(str).astype(object) for count in (n_items, n_workers, n_classes))
    features = np.sin(np.arange(3.0 * n_items) ** 2).reshape(n_items, 3)
    return crowd_env.LabelTable(*indices, *ids, truth=truth.astype(np.int32), features=features)


COINS, WORKERS, CLASSES = "KCoin-v0", "WorkerReliability-v0", "MultiClass-v0"
FEATURES, BATCHES = "ContextualCoin-v0", "SpammerHammer-v0"
SMALL = {"n_items": 5, "budget": [8, 14]}

# Of the sizes and types of the other tests' cases, so that they share compiled code.
CASES = {
    "coins": (COINS, SMALL),
    "coins-replay": (COINS, {"dataset": small_table(), "budget": 45}),
    "workers": (WORKERS, SMALL | {"n_workers": 3}),
    "workers-once": (WORKERS, {"n_items": 5, "n_workers": 3, "repeats": False}),
    "workers-replay": (WORKERS, {"dataset": small_table(), "budget": 30}),
    "classes": (CLASSES, SMALL),
    "classes-replay": (CLASSES, {"dataset": small_table(3), "budget": 30}),
    "features": (FEATURES, SMALL),
    "features-replay": (FEATURES, {"dataset": small_table(), "budget": 30}),
    "batches": (BATCHES, {"n_items": 5, "batch": 3, "budget": [10, 17]}),
}

_BINARY_REPLAY = {"dataset": small_table(3), "positive": ["0", "2"]}
_COMMON = [{}, {"budget": 7, "reward": "gain"}, {"reward": "true", "render_mode": "ansi"}]
_ITEMS = [{"prior": [2, 3], "true_prior": [0.5, 1]}, {"theta": [0.1, 0.6, 0.9]}, _BINARY_REPLAY]
# With CASES, these give every argument of every id its default and another value.
_VARIED = {
    COINS: [*_ITEMS, {"prior": [[1, 1], [2, 1], [0.5, 3]]}],
    WORKERS: [*_ITEMS, {"worker_prior": [3, 2], "true_worker_prior": [9, 1]}, {"rho": [0.9, 0.4]}],
    CLASSES: [{"n_classes": 3, "prior": [1, 2, 0.5]}],
    FEATURES: [
        {"n_features": 2},
        {"features": [[1, 2], [0, -1], [3, 1]], "standardize": False},
        {"features": [[1, 2], [0, -1], [3, 1]], "standardize": True},
        _BINARY_REPLAY,
    ],
    BATCHES: [{"q": 0.8, "aggregator": "majority"}, {"crowd": "beta"}, {"crowd": "gaussian"}],
}
ARGUMENTS = {
    f"{env_id} {number} {','.join(arguments)}": (env_id, arguments)
    for env_id, varied in _VARIED.items()
    for number, arguments in enumerate([*_COMMON, *varied])
}
ARGUMENTS[f"{BATCHES} 1 budget,reward"] = BATCHES, {"budget": 25, "reward": "gain"}

PROBLEM = (
    *("env_id", "n_items", "n_classes", "n_features", "n_actions", "observation_size"),
    *("n_workers", "picks_workers", "budget", "min_budget", "replay", "actions_close", "batch"),
)
AGGREGATORS = "majority", "one-coin", "dawid-skene", "bayes-ds"
BINARY_AGGREGATORS = "joint", "low-rank", "message-passing"


def checksum(values):
    """A weighted mean that moves with any entry, and with their order."""
    flat = np.ravel(values).astype(float)
    return float(np.average(flat, weights=2 + np.cos(np.arange(len(flat)))))


def fixed_action(space, step):
    if isinstance(space, gym.spaces.Discrete):
        return (step * step * 3 + step // 2) % int(space.n)
    return np.cos(np.arange(space.shape[0]) * 1.7 + step).astype(space.dtype).clip(0, 1)


def _columns(steps):
    """A list of each key's values, with None at the steps that lack the key."""
    return {key: [step.get(key) for step in steps] for key in sorted(set().union(*steps))}


def _flat(info):
    """Numbers as they are, and arrays as their checksums."""
    flat = {}
    for key, value in info.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": each for inner, each in _flat(value).items()}
        elif key == "final_obs":
            flat[key] = checksum([each for each in value if each is not None])
        else:
            flat[key] = checksum(value) if np.ndim(value) else value
    return flat


def single(env_id, arguments, steps=32):
    """The problem, the spaces, and the steps that fixed actions give, across episodes."""
    env = gym.make(env_id, **arguments)
    inner = env.unwrapped
    obs, info = env.reset(seed=3)
    problem = {name: getattr(inner.problem, name) for name in PROBLEM}
    for name in ("prior", "worker_prior"):
        if hasattr(inner.problem, name):
            problem[name] = checksum(getattr(inner.problem, name))
    parts = inner.problem.unpack(obs)
    found = {
        "problem": problem,
        "parts": [[name, np.shape(part)] for name, part in zip(parts._fields, parts)],
        "spaces": [
            [type(space).__name__, str(space.dtype), space.shape]
            for space in (env.observation_space, env.action_space)
        ],
        "bounds": [str(env.observation_space.low.min()), str(env.observation_space.high.max())],
        "episode": inner.episode,
        "truth": checksum(inner.truth),
    }
    seen = [_flat(info | {"obs": obs})]
    for step in range(steps):
        obs, reward, terminated, truncated, info = env.step(fixed_action(env.action_space, step))
        ends = {"terminated": int(terminated), "truncated": int(truncated)}
        seen.append(_flat(info | ends | {"obs": obs, "reward": reward}))
        if terminated:
            obs, info = env.reset()
            seen.append(_flat(info | {"obs": obs}))
    return found | {"steps": _columns(seen)}


def vector(env_id, arguments, autoreset_mode, steps=32):
    envs = gym.make_vec(env_id, 3, autoreset_mode=autoreset_mode, **arguments)
    obs, info = envs.reset(seed=3)
    seen = [_flat(info | {"obs": obs})]
    for step in range(steps):
        actions = np.array([fixed_action(envs.single_action_space, step + n) for n in range(3)])
        obs, reward, terminated, _, info = envs.step(actions)
        seen.append(_flat(info | {"obs": obs, "reward": reward, "terminated": terminated}))
    return _columns(seen)


def evaluated(*arguments, **keywords):
    return crowd_lab.evaluate(*arguments, **keywords).to_dict("list")


def played(policy_name, env_id, arguments):
    """A policy's actions in two episodes, and its rows of `evaluate`."""
    env = gym.make(env_id, **arguments)
    policy = crowd_policies.make(policy_name, env)
    actions = []
    for seed in (0, 1):
        (obs, info), terminated = env.reset(seed=seed), False
        policy.reset(seed)
        while not terminated:
            action = policy.act(obs, info)
            obs, _, terminated, _, info = env.step(action)
            actions.append(checksum(info["items"]) if "items" in info else action)
    return {"actions": actions, "evaluate": evaluated(policy_name, env_id, 4, 1, arguments)}


def aggregated(aggregator, n_classes, with_gold):
    table = small_table(n_classes, n_items=40, n_workers=7)
    gold = np.where(np.arange(40) % 9 == 1, table.truth, -1).astype(np.int32) if with_gold else None
    parts = table.item, table.worker, table.label, table.item_ids, table.worker_ids, table.classes
    result = crowd_env.aggregate(crowd_env.LabelTable(*parts, gold=gold), aggregator)
    arrays = "probabilities", "confidence", "worker_quality", "worker_quality_sd", "confusion"
    found = {name: checksum(getattr(result, name)) for name in arrays}
    return found | {"labels": "".join(result.labels), "columns": dict.fromkeys(result.to_frame())}
