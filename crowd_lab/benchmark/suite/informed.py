"""The ceiling of episodes drawn from a data set: the same money, and knowledge of the workers.

It knows the answers and the truth of the items that were not drawn, and nothing of the others. It
uses no aggregator or policy of ours, and so stays where it is when they improve.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from crowd_env.core.roster import EXPERT
from crowd_policies.runtime.task import Task


def _knowledge(crowd: Any, n_classes: int, hidden: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The log of the classes' shares, and of each drawn worker's matrix (truth by answer).

    Matrices lean to their kind's mean. Workers who err together would count too often, so all
    but an expert's are raised to the power that predicts the known truths best.
    """
    recording, kind = crowd.recording, crowd.seating.roster.kind
    truth = recording.truth.copy()
    truth[hidden["items"]] = -1
    item = np.repeat(np.arange(len(truth)), np.diff(crowd.starts))
    item, worker, label = (
        own[truth[item] >= 0] for own in (item, recording.worker, recording.label)
    )
    counts = np.zeros((len(kind), n_classes, n_classes))
    np.add.at(counts, (worker, truth[item], label), 1)
    for own in np.unique(kind):
        usual = counts[kind == own].sum(axis=0) + 0.5
        counts[kind == own] += n_classes * usual / usual.sum(axis=1, keepdims=True)
    logs = log_softmax(np.log(counts), axis=2)
    shares = log_softmax(np.log(np.bincount(truth[truth >= 0], minlength=n_classes) + 0.5))
    heard, evidence = np.isin(worker, hidden["workers"]), np.zeros((len(truth), n_classes))
    heard &= kind[worker] != EXPERT
    np.add.at(evidence, item[heard], logs[worker[heard], :, label[heard]])
    known = np.flatnonzero(truth >= 0)

    def surprise(power: float) -> float:
        return -log_softmax(shares + power * evidence, axis=1)[known, truth[known]].sum()

    logs[kind != EXPERT] *= minimize_scalar(surprise, bounds=(0, 1), options={"xatol": 0.01}).x
    return shares, logs[hidden["workers"]]


def informed_episode(task: Task, key: int) -> tuple[np.ndarray, np.ndarray]:
    """The posterior and the truth, after buying by the most Gini impurity removed for the price."""
    env, problem = task.env, task.problem
    obs, info = env.reset(options={"episode": key})
    shares, logs = _knowledge(task.spec.crowd(1), problem.n_classes, env.unwrapped.hidden)
    matrices, prices = softmax(logs, axis=2), np.maximum(problem.unpack(obs).prices, 1e-9)

    def worth(belief: np.ndarray) -> np.ndarray:
        joint = matrices * belief[:, None]
        return (((joint**2).sum(axis=1) / joint.sum(axis=1)).sum(axis=1) - belief @ belief) / prices

    beliefs = np.tile(softmax(shares), (problem.n_items, 1))
    values, over = np.tile(worth(beliefs[0]), (problem.n_items, 1)), False
    while not over:
        action = np.where(info["action_mask"][:-1], values.ravel(), -np.inf).argmax()
        _, _, over, _, info = env.step(action)
        belief = beliefs[info["item"]] * np.exp(logs[info["worker"], :, info["label"]])
        beliefs[info["item"]] = belief / belief.sum()
        values[info["item"]] = worth(beliefs[info["item"]])
    return beliefs, env.unwrapped.truth.copy()
