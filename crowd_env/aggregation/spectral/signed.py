"""What `low-rank` and `message-passing` share: the signed graph of answers, and the sign rule.

"The paper" is Karger, Oh and Shah 2011, "Budget-optimal crowdsourcing using low-rank matrix
approximations".
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_two_classes
from crowd_env.aggregation.grouped import by_item
from crowd_env.aggregation.majority import agreement
from crowd_env.checks import number
from crowd_env.jit import inline, jit

# Sums over a node are divided by its degree plus this, as in regularised spectral clustering (Qin
# and Rohe 2013). It changes nothing on a regular graph. Without the degree the busiest workers
# decide everything; without the regularisation, the least busy do.
REGULARIZATION = 5.0
RELIABLE_DEGREE = 10.0  # answers by which to judge a worker
NEGLIGIBLE_WEIGHT = 0.2  # weights this far below the usual size carry no information


class Graph(NamedTuple):
    """The paper's matrix A in compressed rows. Row i has the edges `start[i]:start[i + 1]`."""

    start: np.ndarray
    worker: np.ndarray
    """Numbered from 0 within each connected component."""
    sign: np.ndarray
    degree: np.ndarray
    """Of each worker."""
    regularization: float


class Components(NamedTuple):
    """A graph whose rows and workers are ordered by connected component."""

    whole: Graph
    item: np.ndarray
    """The item of each row."""
    rows: np.ndarray
    """Component c has the rows `rows[c]:rows[c + 1]`, and likewise its `workers`."""
    workers: np.ndarray


@inline
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@jit
def _component_of_items(start: np.ndarray, worker: np.ndarray, n_workers: int) -> np.ndarray:
    """Each item's component, by union-find: one of its workers, or -1 without answers."""
    parent = np.arange(n_workers).astype(np.int32)
    for item in range(len(start) - 1):
        for edge in range(start[item] + 1, start[item + 1]):
            one, other = _root(parent, worker[edge - 1]), _root(parent, worker[edge])
            parent[max(one, other)] = min(one, other)
    component = np.full(len(start) - 1, -1)
    for item in range(len(component)):
        if start[item] < start[item + 1]:
            component[item] = _root(parent, worker[start[item]])
    return component


@jit
def _renumber(
    start: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    n_workers: int,
    item: np.ndarray,
    rows: np.ndarray,
    regularization: float,
) -> Components:
    graph = Graph(
        np.zeros(len(item) + 1, np.uint64),
        np.empty(len(worker), np.uint32),
        np.empty(len(worker), np.int8),
        np.zeros(n_workers, np.int32),
        regularization,
    )
    index, workers = np.full(n_workers, -1, np.int32), np.zeros(len(rows), np.int64)
    edge = 0
    for component in range(len(rows) - 1):
        n_seen = 0
        for row in range(rows[component], rows[component + 1]):
            for n in range(start[item[row]], start[item[row] + 1]):
                if index[worker[n]] < 0:
                    index[worker[n]] = n_seen
                    n_seen += 1
                graph.worker[edge], graph.sign[edge] = index[worker[n]], 1 if label[n] else -1
                graph.degree[workers[component] + index[worker[n]]] += 1
                edge += 1
            graph.start[row + 1] = edge
        workers[component + 1] = workers[component] + n_seen
    return Components(graph, item, rows, workers)


def _components(answers: Answers, regularization: float) -> Components:
    """The graph of `answers`. A singular vector lies in one component, so each is solved alone."""
    grouped = by_item(answers)
    component = _component_of_items(grouped.start, grouped.worker, answers.n_workers)
    item = np.argsort(component, kind="stable")[np.count_nonzero(component < 0) :]
    rows = np.flatnonzero(np.diff(component[item], prepend=-1, append=-1))
    return _renumber(
        grouped.start, grouped.worker, grouped.label, answers.n_workers, item, rows, regularization
    )


@inline
def weighted_vote(graph: Graph, weight: np.ndarray, score: np.ndarray) -> None:
    """The sum of each item's answers times their workers' weights (the paper's equation 2)."""
    for row in range(len(score)):
        total = 0.0
        for edge in range(graph.start[row], graph.start[row + 1]):
            total += graph.sign[edge] * weight[graph.worker[edge]]
        score[row] = total


@inline
def _orientation(graph: Graph, weight: np.ndarray) -> int:
    """The paper's sign rule: +1 if most of the vector's squared mass is positive, 0 for a tie."""
    balance = mass = 0.0
    for j in range(len(weight)):
        balance += weight[j] * abs(weight[j]) * (graph.degree[j] + graph.regularization)
        mass += weight[j] ** 2 * (graph.degree[j] + graph.regularization)
    return 0 if abs(balance) <= 1e-5 * mass else 1 if balance > 0 else -1


@jit
def _log_odds_scale(graph: Graph, weight: np.ndarray, score: np.ndarray) -> float:
    """The least-squares factor from weights to workers' log-odds of agreeing with the result."""
    lead = np.zeros(len(weight))
    for row in range(len(score)):
        direction = np.sign(score[row])
        for edge in range(graph.start[row], graph.start[row + 1]):
            lead[graph.worker[edge]] += graph.sign[edge] * direction
    cross = square = 0.0
    for j in range(len(weight)):
        degree = graph.degree[j]
        log_odds = math.log((degree + lead[j] + 3) / (degree - lead[j] + 2))  # from Beta(1.5, 1)
        cross += degree * weight[j] * log_odds
        square += degree * weight[j] ** 2
    return abs(cross) / square


@jit
def _correct_for_degree(graph: Graph, weight: np.ndarray, score: np.ndarray) -> None:
    """Correct the scores on an irregular graph, where a singular vector localises.

    A worker with unusually few answers is shrunk towards the mean weight. The vector also decays
    with the distance from the densest part of the graph: where it is negligible, the vote stands.
    """
    edges = typical = mean = power = 0.0
    for j, degree in enumerate(graph.degree):
        edges, typical = edges + degree, typical + float(degree) ** 2
        mean, power = mean + float(degree) ** 2 * weight[j], power + degree * weight[j] ** 2
    enough = min(typical / edges, RELIABLE_DEGREE)
    mean, power = max(mean / typical, 0.0), power / edges
    for row in range(len(score)):
        vote = shortfall = nearby = 0.0
        for edge in range(graph.start[row], graph.start[row + 1]):
            j = graph.worker[edge]
            vote += graph.sign[edge]
            shortfall += graph.sign[edge] * max(0.0, 1 - graph.degree[j] / enough)
            nearby += weight[j] ** 2 - NEGLIGIBLE_WEIGHT**2 * power
        score[row] = score[row] + shortfall * mean if nearby > 0 else vote * math.sqrt(power) / 2


@jit
def _to_log_odds(graph: Graph, weight: np.ndarray, score: np.ndarray, gold: np.ndarray) -> None:
    """Turn a component's scores, known up to sign and scale, into log-odds.

    Where the weights point neither way, the plain vote stands. Gold items overrule the sign rule
    when they contradict it by two standard deviations.
    """
    direction, irregular = _orientation(graph, weight), False
    for j in range(len(weight)):
        weight[j] = direction * weight[j] if direction else 1.0
        irregular |= graph.degree[j] != graph.degree[0]
    for row in range(len(score)):
        score[row] *= direction
    if direction == 0:
        weighted_vote(graph, weight, score)
    elif irregular:
        _correct_for_degree(graph, weight, score)
    known = lead = 0.0
    for row in range(len(score)):
        if gold[row] >= 0:
            known += 1
            lead += (2 * gold[row] - 1) * np.sign(score[row])
    scale = _log_odds_scale(graph, weight, score)
    for row in range(len(score)):
        score[row] *= -scale if lead < -2 * math.sqrt(known) else scale


@jit
def _log_odds(method: Any, components: Components, gold: np.ndarray) -> np.ndarray:
    whole, rows, workers = components.whole, components.rows, components.workers
    score = np.empty(len(gold))
    for component in range(len(rows) - 1):
        first, end = rows[component], rows[component + 1]
        start = whole.start[first : end + 1]
        degree = whole.degree[workers[component] : workers[component + 1]]
        graph = Graph(start, whole.worker, whole.sign, degree, whole.regularization)
        weight = method.weigh(graph, score[first:end])
        _to_log_odds(graph, weight, score[first:end], gold[first:end])
    return score


def fit_signed(answers: Answers, name: str, method: Any, regularization: float) -> Fit:
    """`method.weigh(graph, score)` scores a component's rows, and returns its workers' weights."""
    check_two_classes(answers, name)
    components = _components(answers, number("regularization", regularization, 0, 1e6))
    if answers.n_classes == 1:
        return Fit(np.ones((answers.n_items, 1)), np.ones(answers.n_workers))
    lead = np.zeros(answers.n_items)
    lead[components.item] = _log_odds.bind(method).call(components, answers.gold[components.item])
    lead = np.where(answers.gold < 0, lead, np.where(answers.gold, np.inf, -np.inf))
    with np.errstate(over="ignore"):
        probabilities = 1 / (1 + np.exp(np.column_stack([lead, -lead])))
    return Fit(probabilities, agreement(answers, probabilities))
