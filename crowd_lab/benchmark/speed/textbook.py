"""`okg` as one would first write it, with NumPy and SciPy. Each returns its decisions."""

import numpy as np
from scipy import integrate, special


def coins(episodes: int = 10, n_items: int = 50, budget: int = 500) -> int:
    rng = np.random.default_rng(0)
    for _ in range(episodes):
        theta, a, b = rng.random(n_items), np.ones(n_items), np.ones(n_items)
        for draw in rng.random(budget):
            now, up, down = (
                abs(special.betainc(p, q, 0.5) - 0.5) for p, q in ((a, b), (a + 1, b), (a, b + 1))
            )
            item = np.argmax(np.maximum(up, down) - now)
            (a if draw < theta[item] else b)[item] += 1
    return episodes * budget


def _probability_of_largest(alpha: np.ndarray) -> float:
    """P(the component of the largest alpha is the largest) under Dirichlet(alpha)."""
    *rest, top = np.sort(alpha)

    def integrand(x: float) -> float:
        density = np.exp(special.xlogy(top - 1, x) - x - special.gammaln(top))
        return density * special.gammainc(rest, x).prod()

    return integrate.quad(integrand, 0, np.inf)[0]


def classes(count: int = 40, n_items: int = 50, n_classes: int = 4) -> int:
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


def features(count: int = 15, n_items: int = 50, n_features: int = 5) -> int:
    rng, belief = np.random.default_rng(0), [np.zeros(n_features), np.eye(n_features)]
    vectors = rng.normal(size=(n_items, n_features))
    for label in rng.integers(2, size=count):
        mu, precision = belief
        optimistic_values = [
            max(_expected_right(vectors, *_laplace(mu, precision, x, z)) for z in (0, 1))
            for x in vectors
        ]
        belief = _laplace(mu, precision, vectors[np.argmax(optimistic_values)], int(label))
    return count
