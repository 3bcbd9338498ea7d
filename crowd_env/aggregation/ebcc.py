"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn 2019), by mean field.

Each class has subtypes, and each worker a confusion row for each subtype. Workers who err on the
same items can thus do so on the same subtype.
"""

import numpy as np
from scipy import sparse
from scipy.special import digamma, entr, gammaln, softmax

from crowd_env.aggregation.base import Answers, Fit, check_cells
from crowd_env.aggregation.majority import agreement, vote_shares
from crowd_env.checks import number, whole

RIGHT, WRONG = 4.0, 1.0  # the Dirichlet prior of a confusion row
SUBTYPE_PRIOR = 0.1


def _expected_log(dirichlet: np.ndarray, axis: int) -> np.ndarray:
    return digamma(dirichlet) - digamma(dirichlet.sum(axis=axis, keepdims=True))


def _log_beta(dirichlet: np.ndarray, axis: int) -> float:
    return gammaln(dirichlet).sum() - gammaln(dirichlet.sum(axis=axis)).sum()


def fit(
    answers: Answers,
    iterations: int = 100,
    tolerance: float = 1e-3,
    subtypes: int = 10,
    seed: int = 0,
    restarts: int = 1,
) -> Fit:
    """Start from the vote, split among the subtypes at random by `seed`, and stop once no
    probability moves by `tolerance`. Of `restarts` such runs, keep that of the highest ELBO."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    subtypes, seed = whole("subtypes", subtypes), whole("seed", seed, 0)
    restarts = whole("restarts", restarts, high=1000)
    n_items, n_workers, size = answers.n_items, answers.n_workers, answers.n_classes
    check_cells(
        f"{subtypes:,} subtypes of {size:,} classes, {n_workers:,} workers and {n_items:,} items",
        4 * subtypes * size * (n_workers * size + n_items),  # with the copies that a round makes
        "Use fewer subtypes, or auto.",
    )
    cell = answers.worker.astype(np.int64) * size + answers.label
    said = sparse.csr_array((np.ones(len(cell)), (answers.item, cell)), (n_items, n_workers * size))
    row_prior = np.where(np.eye(size, dtype=bool), RIGHT, WRONG)[:, :, None]
    gold = answers.gold[:, None]
    excluded = np.where((gold >= 0) & (gold != np.arange(size)), -np.inf, 0.0)[:, :, None]

    votes, rng = vote_shares(answers), np.random.default_rng(seed)
    class_prior = votes.sum(axis=0) + 1e-9

    def dirichlets(posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the confusion rows, of each class's subtypes, and of the classes."""
        counts = (said.T @ posterior.reshape(n_items, -1)).reshape(n_workers, size, size, subtypes)
        sizes = posterior.sum(axis=0)
        return counts + row_prior, sizes + SUBTYPE_PRIOR, sizes.sum(axis=1) + class_prior

    def run() -> tuple[float, np.ndarray]:
        """The ELBO, up to a constant, and the items' probabilities."""
        probabilities = votes
        posterior = votes[:, :, None] * rng.dirichlet(np.ones(subtypes), (n_items, size))
        for _ in range(iterations):
            rows, kinds, classes = dirichlets(posterior)
            logs = said @ _expected_log(rows, axis=1).reshape(n_workers * size, -1)
            logs = logs.reshape(posterior.shape) + excluded
            logs += _expected_log(kinds, axis=1) + _expected_log(classes, axis=0)[:, None]
            posterior = softmax(logs, axis=(1, 2))  # item by class by subtype
            previous, probabilities = probabilities, posterior.sum(axis=2)
            if np.abs(probabilities - previous).max() < tolerance:
                break
        evidence = sum(map(_log_beta, dirichlets(posterior), (1, 1, 0)))
        return evidence + entr(posterior).sum(), probabilities

    probabilities = max((run() for _ in range(restarts)), key=lambda found: found[0])[1]
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Fit(probabilities, agreement(answers, probabilities))
