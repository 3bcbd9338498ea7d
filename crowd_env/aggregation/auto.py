"""The default aggregator: the annotator model's two stages, fitted to all answers."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import Answers, Fit, item_scores
from crowd_env.aggregation.gold import fit_with_gold
from crowd_env.checks import number, whole
from crowd_env.core.roster import EXPERT, KINDS, people
from crowd_env.models.annotators.fitting import Fitted, fit_model, has_room
from crowd_env.models.annotators.learning import SKILL_STRENGTH, SKILLS
from crowd_env.models.annotators.selection import FEWEST
from crowd_env.models.annotators.state import EXPERT_ERROR, is_one_group

SHARED_ERROR = 0.1  # the correlation of errors from which confidence needs a check
ENOUGH_TRUSTED = 50  # items
FALLIBLE = 0.05  # the rate of error from which an expert is named
FIXED_ONLY = "They fix their own items, but"


def _quality(fitted: Fitted, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each worker's chance of giving the item's class.

    As trusted labels come, that moves from the class that the crowd sees to the true one.
    """
    answers, model, size = fitted.answers, fitted.model, fitted.answers.n_classes
    state, taught = model.state, model.correction.count[0]
    shown = np.where(model.trusted, 1, taught / (taught + SKILL_STRENGTH))[:, None]
    apparent = state.posterior[:, :size] + state.posterior[:, size:]
    chance = (shown * model.probabilities + (1 - shown) * apparent)[answers.item, answers.label]
    weight = state.weight * (state.checked | model.trusted)[answers.item]
    given, right, unsure = (
        np.bincount(answers.worker, weight * value, answers.n_workers)
        for value in (1, chance, chance * (1 - chance))
    )
    skill = np.array(SKILLS[: len(KINDS)])
    assumed = np.minimum(skill + (1 - skill) / size, 1 - EXPERT_ERROR)
    say = SKILL_STRENGTH / (given + SKILL_STRENGTH)
    usual = (np.bincount(kind, say * right, len(KINDS)) + SKILL_STRENGTH * assumed) / (
        np.bincount(kind, say * given, len(KINDS)) + SKILL_STRENGTH
    )
    mean = (right + SKILL_STRENGTH * usual[kind]) / (given + SKILL_STRENGTH)
    variance = mean * (1 - mean)
    informative = np.maximum(given - unsure / variance, 0)  # less what doubt about the truth hides
    return mean, np.sqrt(variance / (informative + SKILL_STRENGTH + 1))


def _predictions_contradict(fitted: Fitted) -> bool:
    """Whether they do far worse than a guess on the items that the workers agree on."""
    (item, _, label), predictions = fitted.answers[:3], fitted.answers.predictions
    if predictions is None:
        return False
    agreed = np.full(len(predictions), -1)
    agreed[item] = label
    agreed[item[agreed[item] != label]] = -1
    agreed[np.isnan(predictions[:, 0])] = -1
    right = item_scores(predictions, agreed)
    return len(right) >= 2 * FEWEST and right.mean() < 0.5 / predictions.shape[1]


def trust_warnings(fitted: Fitted) -> Iterator[str]:
    """What speaks against the trusted labels and the predictions."""
    model, state = fitted.model, fitted.model.state
    if fitted.corrections:
        yield (
            "The known answers and experts' labels contradict the workers so often that they look "
            f"like a list of corrections. {FIXED_ONLY} teach nothing more, since that would turn "
            "the other labels round. A larger random sample of checked items would teach."
        )
    elif not model.correction.taught.all():
        yield (
            "The items with a known answer or an expert's label look chosen by their class. "
            f"{FIXED_ONLY} teach nothing about the classes that they lack, which would be erased. "
            "A random sample of checked items would teach."
        )
    errors = 1 - state.confusion[model.correction.experts.workers, 0, 0]
    if (errors >= FALLIBLE).any():
        yield (
            f"An expert seems wrong on about {errors.max():.0%} of the items, by known answers, "
            "other experts or people. Their labels count accordingly, and can be outvoted."
        )
    if _predictions_contradict(fitted):
        yield (
            "The predictions nearly always contradict workers who agree, so they get no weight. "
            "Check that each of their columns is named after the right class."
        )


def _shared_errors(fitted: Fitted) -> Iterator[str]:
    trusted, (kind, group) = fitted.model.trusted, fitted.roster[:2]
    if trusted.sum() >= min(ENOUGH_TRUSTED, len(trusted)):
        return
    all_copies = any(len(own) == (kind != EXPERT).sum() for own in fitted.near_copies)
    if fitted.shared_error >= SHARED_ERROR or all_copies or is_one_group(kind, group):
        yield (
            "The workers tend to err on the same items, so their agreement proves little and the "
            f"confidence is partly an assumption. Gold or an expert's labels for {ENOUGH_TRUSTED} "
            "or more random items would measure it."
        )


def conclude(fitted: Fitted, kind: np.ndarray) -> Fit:
    """The result of a fitted model, whose workers are of these kinds."""
    return Fit(
        fitted.model.probabilities,
        *_quality(fitted, kind),
        warnings=(*trust_warnings(fitted), *_shared_errors(fitted)),
        near_copies=tuple(fitted.near_copies),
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
        method = partial(find_aggregator("bayes-ds"), iterations=iterations, tolerance=tolerance)
        found = fit_with_gold(method, answers)
        return found._replace(warnings=(warning, *found.warnings))
    roster = answers.roster or people(answers.n_workers)
    # The first stage leaves experts out, so as one of those a worker with no answers has no say.
    idle = np.bincount(answers.worker, minlength=answers.n_workers) == 0
    active = roster._replace(kind=np.where(idle, EXPERT, roster.kind))
    return conclude(fit_model(answers._replace(roster=active), iterations, tolerance), roster.kind)
