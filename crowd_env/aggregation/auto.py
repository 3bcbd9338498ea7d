"""The default aggregator: the annotator model, fitted to all answers."""

import numpy as np

from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import Answers, Fit
from crowd_env.checks import number, whole
from crowd_env.core.roster import EXPERT, KINDS
from crowd_env.models.annotators.fitting import Fitted, fit_model, has_room
from crowd_env.models.annotators.learning import KNOWS, MISLED_STRENGTH, ROLE_STRENGTH
from crowd_env.models.annotators.state import EXPERT_ERROR

SHARED_ERROR = 0.1  # the correlation of errors from which confidence needs a check
ENOUGH_TRUSTED = 50  # items
QUALITY_STRENGTH = 8.0  # in answers: holds a worker's quality to that of their kind


def _quality(fitted: Fitted, trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each worker's chance of giving the true class.

    That the whole crowd is sometimes misled counts against workers only as trusted items show it.
    """
    answers, state, kind = fitted.answers, fitted.model.state, fitted.roster.kind
    weight = state.weight[: len(answers.item)] * state.checked[answers.item]
    size, shown = answers.n_classes, trusted.sum() / (trusted.sum() + MISLED_STRENGTH)
    apparent = state.posterior[:, :size] + state.posterior[:, size:]
    classes = shown * fitted.probabilities + (1 - shown) * apparent
    classes[trusted] = fitted.probabilities[trusted]
    chance = classes[answers.item, answers.label]
    given, right, unsure = (
        np.bincount(answers.worker, weight * value, answers.n_workers)
        for value in (1, chance, chance * (1 - chance))
    )
    knows = np.array(KNOWS[: len(KINDS)])
    assumed = np.minimum(knows + (1 - knows) / size, 1 - EXPERT_ERROR)
    say = QUALITY_STRENGTH / (given + QUALITY_STRENGTH)
    usual = (np.bincount(kind, say * right, len(KINDS)) + ROLE_STRENGTH * assumed) / (
        np.bincount(kind, say * given, len(KINDS)) + ROLE_STRENGTH
    )
    mean = (right + QUALITY_STRENGTH * usual[kind]) / (given + QUALITY_STRENGTH)
    variance = mean * (1 - mean)
    informative = np.maximum(given - unsure / variance, 0)  # less what doubt about the truth hides
    return mean, np.sqrt(variance / (informative + QUALITY_STRENGTH + 1))


def _shared_errors(fitted: Fitted, trusted: np.ndarray) -> tuple[str, ...]:
    if trusted.sum() >= min(ENOUGH_TRUSTED, len(trusted)):
        return ()
    if fitted.shared_error < SHARED_ERROR and not fitted.one_group:
        return ()
    return (
        "The workers tend to err on the same items, so their agreement proves little and the "
        f"confidence is partly an assumption. Gold or an expert's labels for {ENOUGH_TRUSTED} or "
        "more random items would measure it.",
    )


def fit(answers: Answers, iterations: int = 50, tolerance: float = 5e-4) -> Fit:
    """Stop once the items' probabilities move by under `tolerance` on average."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    if answers.n_classes == 1:
        return Fit(np.ones((answers.n_items, 1)), np.ones(answers.n_workers))
    if not has_room(answers):
        warning = (
            f"{answers.n_workers:,} workers and {answers.n_classes:,} classes on "
            f"{answers.n_items:,} items are past the annotator model's limit. These labels are "
            "those of bayes-ds, which reads no roster or predictions and assumes that workers err "
            "independently. Aggregate the items in parts, or merge classes, to avoid that."
        )
        found = find_aggregator("bayes-ds")(answers, iterations, tolerance)
        return found._replace(warnings=(warning,))
    fitted = fit_model(answers, iterations, tolerance)
    trusted = answers.gold >= 0
    trusted[answers.item[fitted.roster.kind[answers.worker] == EXPERT]] = True
    return Fit(
        fitted.probabilities,
        *_quality(fitted, trusted),
        warnings=_shared_errors(fitted, trusted),
        near_copies=tuple(fitted.near_copies),
    )
