"""What `crowd speed` measures. Programs find a row by its name, so names stay as they are."""

import importlib.util
import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from crowd_env.aggregation.api import aggregate
from crowd_env.aggregation.base import Answers
from crowd_env.aggregation.spectral import low_rank
from crowd_env.errors import MissingExtraError
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.speed import Measurement, Work, race, textbook
from crowd_lab.oneshot import SimulatedCrowd, assign
from crowd_lab.oneshot.system import as_answers
from crowd_policies.runtime.score import BELIEF, score
from crowd_policies.runtime.task import Task

COINS, MARKET, CART_POLE = "KCoin-v0", "CrowdMarket-v0", "CartPole-v1"


def _work(units: int, job: Callable[..., object], *arguments: Any, **options: Any) -> Work:
    def work() -> int:
        job(*arguments, **options)
        return units

    return work


def _steps(env_id: str, count: int = 20_000, **arguments: Any) -> Work:
    """Random steps through `gymnasium.make`, with its wrappers and the resets."""
    env: Any = gymnasium.make(env_id, **arguments)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=count).tolist()
    env.reset(seed=0)

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return _work(count, play)


def _vector_steps(envs: Any, count: int) -> Work:
    """Random steps of a vector environment: Gymnasium's, or Stable-Baselines3's."""
    choices = getattr(envs, "single_action_space", envs.action_space).n
    actions = np.random.default_rng(0).integers(choices, size=(count, envs.num_envs))
    envs.reset()

    def play() -> None:
        for batch in actions:
            envs.step(batch)

    return _work(actions.size, play)


def _decisions(policy: str, env_id: str, episodes: int, **arguments: Any) -> Work:
    """A row of `crowd bench`, with the building of the policy."""
    spec, task, keys = policy_spec(policy), Task(env_id, arguments), evaluation_keys(0, episodes)
    return lambda: int(score(spec.build, task, keys, [BELIEF]).labels.sum())


def _crowd_kit(frame: pd.DataFrame, method: str, **options: Any) -> Work | None:
    if importlib.util.find_spec("crowdkit") is None:
        return None
    aggregator = getattr(importlib.import_module("crowdkit.aggregation"), method)(**options)

    def fit() -> None:
        with warnings.catch_warnings(action="ignore"):
            aggregator.fit_predict(frame)

    return _work(len(frame), fit)


def agents() -> Iterator[Measurement]:
    """What training pays for the environment. Nothing, without the `agents` extra."""
    try:
        from crowd_agents import Settings, make_vec_env
    except MissingExtraError:
        return
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    from crowd_agents.settings import completed
    from crowd_agents.training.learners import make_learner, one_thread

    native = _vector_steps(make_vec_env(COINS, 256, seed=0), 200)
    stock = _vector_steps(DummyVecEnv([lambda: Monitor(gymnasium.make(COINS))] * 32), 200)
    yield race("make_vec_env, K=50", "steps", native, "SB3's DummyVecEnv", stock, 3)

    def training(env_id: str, n_items: int) -> tuple[Work, Work]:
        """An update of PPO, and steps of its environment alone."""
        settings = completed(Settings(env_id, {"n_items": n_items}))
        envs = make_vec_env(env_id, settings.n_envs, 0, **settings.env_kwargs)
        update = partial(make_learner(settings).update, settings.learning_rate, 0.0)
        return update, _vector_steps(envs, 4 * settings.n_steps)

    with one_thread():
        ppo, alone = training(COINS, 10)
        name = "the environment of crowd train, K=10"
        first = race(name, "steps", alone, "all of PPO training", ppo, 3)
        ppo, alone = training(MARKET, 50)
        second = race("PPO in the market, 50 items", "steps", ppo, "its steps alone", alone, 3)
    yield from (first, second)


def aggregation(labels: int = 1_000_000, n_workers: int = 2_000) -> Iterator[Measurement]:
    """Two classes and five labels an item, in shuffled rows."""
    generator = np.random.default_rng(0)
    item, worker = generator.permutation(labels) // 5, generator.integers(n_workers, size=labels)
    truth = generator.integers(2, size=labels // 5)
    slip = generator.random(labels) > generator.beta(6, 2, n_workers)[worker]
    frame = pd.DataFrame({"task": item, "worker": worker, "label": truth[item] ^ slip})
    name, fit = "dawid-skene, 100 iterations", partial(_work, labels, aggregate, frame)
    dawid_skene = fit("dawid-skene", iterations=100, tolerance=0)
    theirs = _crowd_kit(frame, "DawidSkene", n_iter=100, tol=-math.inf)
    yield race(name, "labels", dawid_skene, "crowd-kit", theirs, 1)
    yield race("bayes-ds", "labels", fit("bayes-ds"), name, dawid_skene, 1)
    yield race("auto", "labels", fit("auto"), "bayes-ds", fit("bayes-ds"), 1)


def coins() -> Iterator[Measurement]:
    yield race(COINS, "steps", _steps(COINS), CART_POLE, _steps(CART_POLE))
    theirs = _vector_steps(gymnasium.make_vec(CART_POLE, 1024), 1005)
    for name, copy in (f"{COINS}, 1,024 lanes", True), ("The same with copy=False", False):
        ours = _vector_steps(gymnasium.make_vec(COINS, 1024, copy=copy), 1005)
        yield race(name, "steps", ours, f"{CART_POLE}, 1,024 lanes", theirs)
    ours = _decisions("okg", COINS, 4000, budget=500)
    yield race("okg, T=500", "decisions", ours, "SciPy betainc and argmax", textbook.coins)


def extensions() -> Iterator[Measurement]:
    ours = _decisions("okg", "MultiClass-v0", 1000, budget=200)
    yield race("okg, 4 classes", "decisions", ours, "SciPy quadrature", textbook.classes)
    for env_id in ("MultiClass-v0", "ContextualCoin-v0"):
        yield race(env_id, "steps", _steps(env_id), CART_POLE, _steps(CART_POLE))
    ours = _decisions("okg", "ContextualCoin-v0", 10, budget=100)
    yield race("okg, 5 features", "decisions", ours, "NumPy Newton steps", textbook.features)


def market() -> Iterator[Measurement]:
    cart_pole = _steps(CART_POLE)
    yield race(MARKET, "steps", _steps(MARKET, 10_000), CART_POLE, cart_pole)
    ours, theirs = (_vector_steps(gymnasium.make_vec(own, 256), 200) for own in (MARKET, CART_POLE))
    yield race(f"{MARKET}, 256 lanes", "steps", ours, f"{CART_POLE}, 256 lanes", theirs, 3)
    few, many = (_steps(MARKET, 35_000, n_items=n_items) for n_items in (1000, 10_000))
    yield race(f"{MARKET}, 10,000 items", "steps", many, "1,000 items", few, 2)
    yield race("voi", "decisions", _decisions("voi", MARKET, 16), f"{CART_POLE}'s steps", cart_pole)
    few = _decisions("voi", "WorkerReliability-v0", 8, n_workers=100)
    many = _decisions("voi", "WorkerReliability-v0", 1, n_workers=10_000)
    yield race("voi, 10,000 workers", "decisions", many, "voi, 100 workers", few, 2)


def _regular_answers(n_items: int) -> Answers:
    batches = assign(n_items, 10, 10)
    return as_answers(n_items, batches, SimulatedCrowd(n_items, 0.3)(batches))


def oneshot() -> Iterator[Measurement]:
    """Ours starts from the rows and ends with probabilities. SciPy is handed the matrix."""
    answers = _regular_answers(50_000)
    matrix, labels = csr_array((2.0 * answers.label - 1, answers[:2])), len(answers.item)
    ours = _work(labels, low_rank.fit, answers)
    scipy = _work(labels, svds, matrix, k=1, random_state=0)
    yield race("low-rank, 50,000 tasks", "labels", ours, "SciPy svds", scipy)
    frame = pd.DataFrame(dict(zip(["task", "worker", "label"], _regular_answers(2_000))))
    ours, theirs = _work(len(frame), aggregate, frame, "low-rank"), _crowd_kit(frame, "KOS")
    yield race("low-rank from a frame, 2,000 tasks", "labels", ours, "crowd-kit KOS", theirs, 3)
