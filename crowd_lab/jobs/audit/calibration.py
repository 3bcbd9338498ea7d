"""Recalibrating confidence on a checked sample."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

SUREST = 0.999  # a sample cannot tell higher confidences apart
# Of the offset and the slope. Aggregators are more often too sure than too unsure.
PRIOR_MEAN, PRIOR_SD = np.array([0.0, 0.7]), np.array([2.0, 0.3])


def recalibrate(confidence: np.ndarray, sampled: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each item's probability of being right, by logistic regression on its confidence's logit.

    This is Platt's (1999) scaling. A normal prior keeps the fit finite for a sample without
    errors, and the slope is not negative, so the items keep their order.
    """
    logits = logit(confidence.clip(1 - SUREST, SUREST))
    centre = logits.mean()
    features = np.column_stack([np.ones(len(logits)), logits - centre])
    checked, sign = features[sampled], np.where(right, 1, -1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, z = sign * (centre + checked @ weights), (weights - PRIOR_MEAN) / PRIOR_SD
        gradient = z / PRIOR_SD - (sign * expit(-margins)) @ checked
        return z @ z / 2 - log_expit(margins).sum(), gradient

    weights = minimize(loss, PRIOR_MEAN, jac=True, bounds=[(None, None), (0, None)]).x
    return expit(centre + features @ weights)
