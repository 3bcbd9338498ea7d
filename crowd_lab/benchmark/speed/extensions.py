"""Several classes, and features, against their textbook forms."""

from collections.abc import Iterator

import numpy as np
from scipy import integrate, special

from crowd_lab.benchmark.speed import Measurement, race
from crowd_lab.benchmark.speed._workloads import decisions, steps


def _probability_of_largest(alpha: np.ndarray) -> float:
    """P(the component of the largest alpha is the largest) under Dirichlet(alpha)."""
    *rest, top = np.sort(alpha)

    def integrand(x: float) -> float:
        density = np.exp(special.xlogy(top - 1, x) - x - special.gammaln(top))
        return density * special.gammainc(rest, x).prod()

    return integrate.quad(integrand, 0, np.inf)[0]


def _textbook_classes(count: int = 40, n_items: int = 50, n_classes: int = 4) -> int:
    """It too scores only the item that changed."""
    rng, alpha, scores = np.random.default_rng(0), np.ones((n_items, n_classes)), np.ones(n_items)
    for label in rng.integers(n_classes, size=count):
        item = np.argmax(scores)
        alpha[item, label] += 1
        after = max(_probability_of_largest(alpha[item] + one) for one in np.eye(n_classes))
        scores[item] = after - _probability_of_largest(alpha[item])
    return count


def _laplace(mu: np.ndarray, precision: np.ndarray, x: np.ndarray, label: int) -> list[np.ndarray]:
    """The mode and precision after one label, by Newton's method (Laplace's approximation)."""
    w = mu
    for _ in range(4):
        s = special.expit(x @ w)
        hessian = precision + s * (1 - s) * np.outer(x, x)
        w = w + np.linalg.solve(hessian, (label - s) * x - precision @ (w - mu))
    return [w, hessian]


def _expected_right(features: np.ndarray, mu: np.ndarray, precision: np.ndarray) -> float:
    variance = (features @ np.linalg.inv(precision) * features).sum(axis=1)
    return special.ndtr(np.abs(features @ mu) / np.sqrt(variance)).sum()


def _textbook_features(count: int = 15, n_items: int = 50, n_features: int = 5) -> int:
    rng, belief = np.random.default_rng(0), [np.zeros(n_features), np.eye(n_features)]
    features = rng.normal(size=(n_items, n_features))
    for label in rng.integers(2, size=count):
        mu, precision = belief
        optimistic_values = [
            max(_expected_right(features, *_laplace(mu, precision, x, z)) for z in (0, 1))
            for x in features
        ]
        belief = _laplace(mu, precision, features[np.argmax(optimistic_values)], int(label))
    return count


def measure() -> Iterator[Measurement]:
    ours = decisions("okg", "MultiClass-v0", 1000, budget=200)
    yield race("okg, 4 classes", "decisions", ours, "SciPy quadrature", _textbook_classes)
    for env_id in ("MultiClass-v0", "ContextualCoin-v0"):
        yield race(env_id, "steps", steps(env_id), "CartPole-v1", steps("CartPole-v1"))
    ours = decisions("okg", "ContextualCoin-v0", 10, budget=100)
    yield race("okg, 5 features", "decisions", ours, "NumPy Newton steps", _textbook_features)
