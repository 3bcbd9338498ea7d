"""Scoring a graph network during training: whole episodes, under the aggregator that suits them."""

from typing import Any

import numpy as np

import crowd_policies
from crowd_agents.graph.episodes import Episodes, GraphEpisodes, follows_prior
from crowd_agents.settings import variants
from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import Answers
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import VALIDATION, episode_keys
from crowd_env.interface.sources import make_env
from crowd_policies import needs


def aggregated(problem: Problem, played: np.ndarray) -> np.ndarray:
    """Each item's label: by `joint` for coins and workers, and otherwise by `auto`."""
    item, worker, label = played.copy()
    sizes, no_gold = (
        (problem.n_items, problem.n_workers, problem.n_classes),
        np.full(problem.n_items, -1, np.int32),
    )
    answers = Answers(
        item, worker.clip(0), label, *sizes, no_gold, problem.roster, problem.predictions
    )
    if needs.coins_and_workers(problem):
        fit = find_aggregator("joint")(answers, problem.prior, problem.worker_prior)
    else:
        fit = find_aggregator("auto")(answers)
    return fit.probabilities.argmax(axis=1)


class GraphValidation:
    """The same episodes each time, shared among the variants of the environment."""

    metric = "accuracy"

    def __init__(self, settings: Any) -> None:
        self.variants = [
            (make_env(settings.env_id, own).unwrapped.crowd_spec, follows_prior(own))
            for own in variants(settings)
        ]
        count = max(settings.validation_episodes, len(self.variants))
        self.keys = np.array_split(
            episode_keys(VALIDATION, settings.seed, count), len(self.variants)
        )
        self.problem: Problem = self.variants[0][0].problem
        self.baseline = "joint" if needs.coins_and_workers(self.problem) else "voi"

    def _mean(self, each: list[Any]) -> float:
        scores = []
        for episodes, keys in zip(each, self.keys):
            for key in keys:
                answers = episodes.play(key)
                scores.append(episodes.score(answers, aggregated(episodes.problem, answers)))
        return float(np.mean(scores))

    def of_baseline(self) -> float:
        each = []
        for spec, has_prior in self.variants:
            policy: Any = crowd_policies.make(self.baseline, spec.problem)
            each.append(Episodes(spec, policy.kernel, has_prior))
        return self._mean(each)

    def of_network(self, network: Any) -> float:
        weights = network.weights()
        return self._mean([GraphEpisodes(spec, weights, own) for spec, own in self.variants])
