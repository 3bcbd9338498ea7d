"""Gold for the methods that learn their workers from it, and could so turn a job upside down."""

from collections.abc import Callable

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, item_scores
from crowd_env.aggregation.majority import vote_shares

MOSTLY_WRONG = (
    "The known answers contradict the vote more often than not, as a list of corrections would. "
    "They fix their own items, and teach this aggregator nothing about the workers. If they are a "
    "random sample, use auto, which can learn from it."
)


def fit_with_gold(fit: Callable[[Answers], Fit], answers: Answers) -> Fit:
    """Gold that mostly contradicts the vote only fixes its own items."""
    known = np.flatnonzero(answers.gold >= 0)
    if not len(known):
        return fit(answers)
    blind = answers._replace(gold=np.full_like(answers.gold, -1))
    votes = vote_shares(blind)[known]
    right = item_scores(votes, answers.gold[known])
    if (right == 0).sum() <= (right == 1).sum():
        return fit(answers)
    found = fit(blind)
    found.probabilities[known] = answers.gold[known, None] == np.arange(answers.n_classes)
    return found._replace(warnings=(*found.warnings, MOSTLY_WRONG))
