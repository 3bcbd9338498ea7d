"""The graph network's inputs from the joint posterior of coins and workers.

As in `models.workers.propagation`, u = 2 theta - 1 is an item's and r = 2 rho - 1 a worker's.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_agents.features.layout import Pair
from crowd_env.aggregation.base import check_cells
from crowd_env.core.problem import Problem, compact
from crowd_env.jit import compiled, log, natural, record, row_of, shares, subroutine
from crowd_env.models.workers.propagation import GRID, SIZE, AnswerGraph, answer_graph, on_grid

MOMENTS = record(centre="f8", sd="f8", positive="f8")
PROGRESS = record(edges="i8", answers="i8")
RESCORES = 6  # of all items, while as many answers come as there are items


@compiled
@shares("prior", "worker_prior")
class CoinReader(NamedTuple):
    """A `Reader`. An answer updates the messages of its item, and of one other item in turn."""

    prior: np.ndarray
    worker_prior: np.ndarray
    graph: AnswerGraph
    items: np.ndarray
    workers: np.ndarray
    latest: np.ndarray
    """Per item: its last edge, or -1."""
    earlier: np.ndarray
    """Per edge: the item's edge before it, or -1."""
    edge_of: np.ndarray
    """Per worker: an edge, which is theirs with the item last described if they have one."""
    progress: np.ndarray

    @subroutine
    def summarise(self, weights: np.ndarray, table: np.ndarray, row: int) -> None:
        mean = square = positive = 0.0
        for node in range(SIZE):
            mean += weights[node] * GRID[node]
            square += weights[node] * (GRID[node] * GRID[node])
            positive += weights[node] * (node >= SIZE // 2)
        own = table[row]
        own.centre, own.sd, own.positive = (
            mean,
            math.sqrt(max(square - mean * mean, 1e-8)),
            positive,
        )

    @subroutine
    def reset(self) -> None:
        self.progress[0].edges = self.progress[0].answers = 0
        for item in range(len(self.items)):
            self.latest[item] = -1
            for node in range(SIZE):
                self.graph.items[item, node] = self.prior[row_of(self.prior, item), node]
            self.summarise(self.graph.items[item], self.items, item)
        for worker in range(len(self.workers)):
            self.edge_of[worker], row = -1, row_of(self.worker_prior, worker)
            for node in range(SIZE):
                self.graph.workers[worker, node] = self.worker_prior[row, node]
            self.summarise(self.graph.workers[worker], self.workers, worker)

    @subroutine
    def pass_messages(self, item: int) -> None:
        edge = self.latest[item]
        while edge >= 0:
            self.graph.update_messages(edge)
            worker = natural(self.graph.edges[edge].worker)
            self.summarise(self.graph.workers[worker], self.workers, worker)
            edge = self.earlier[edge]
        self.summarise(self.graph.items[item], self.items, item)

    def find_edges(self, item: int) -> None:
        edge = self.latest[item]
        while edge >= 0:
            self.edge_of[self.graph.edges[edge].worker], edge = edge, self.earlier[edge]

    def repeats(self, item: int, worker: int) -> int:
        """The worker's answers on the item whose edges were last found."""
        edge = self.graph.edges[self.edge_of[worker]]
        is_theirs = self.edge_of[worker] >= 0 and edge.item_index == item
        return np.int64(edge.ones + edge.zeros) * is_theirs

    def note_request(self, item: int, worker: int) -> None:
        """Coins are answered at once."""

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> bool:
        now = self.progress[0]
        self.find_edges(item)
        if self.repeats(item, worker) == 0:
            if now.edges == len(self.earlier):
                raise IndexError("This agent was built for a smaller budget.")
            self.graph.connect(now.edges, item, worker)
            self.earlier[now.edges], self.latest[item] = self.latest[item], now.edges
            self.edge_of[worker], now.edges = now.edges, now.edges + 1
        edge = self.graph.edges[self.edge_of[worker]]
        edge.ones += label
        edge.zeros += 1 - label
        now.answers += 1
        self.pass_messages(item)
        self.pass_messages(now.answers % len(self.items))
        return now.answers % (len(self.items) // RESCORES + 1) == 0

    def error(self, item: int) -> float:
        return max(0.5 - abs(self.items[item].positive - 0.5), 0.0)

    def leader(self, item: int) -> int:
        return 1 if self.items[item].positive >= 0.5 else 0

    def role(self, worker: int) -> int:
        return 0

    def skill(self, worker: int) -> tuple[float, float]:
        return abs(self.workers[worker].centre), self.workers[worker].sd

    def describe_worker(self, worker: int, out: np.ndarray) -> None:
        own = self.workers[worker]
        out[0], out[1] = log(abs(own.centre) + 0.05) + 0.5, log(own.sd) + 1.5
        out[2] = 4 * (0.5 - abs(own.positive - 0.5))

    def describe_item(self, item: int, discount: float, out: np.ndarray) -> None:
        self.find_edges(item)
        lead, sd = abs(self.items[item].centre), self.items[item].sd
        out[0], out[1], out[2] = 4 * lead - 1.5, 6 * sd - 2, 2 * log(sd) + 2
        out[3], out[4], out[5] = (
            min(lead / sd, 5.0) - 1,
            4 * lead * lead - 1,
            lead / (sd * sd + lead),
        )

    def describe_pair(self, item: int, worker: int, promise: float) -> Pair:
        """The pair's answers; how well the item would test the worker, when fresh and as it is;
        and the share of the item's lead that one answer can take back."""
        lead, sd = abs(self.items[item].centre), self.items[item].sd
        worn = self.repeats(item, worker) / (self.repeats(item, worker) + 8.0)
        test, step = 2 * lead * lead * promise, abs(self.workers[worker].centre) * sd * sd
        return 3 * worn, test, test * worn, 3 * step / (step + lead + 1e-9) - 1, 0.0, 0.0, 0.0, 0.0


def coin_reader(problem: Problem) -> CoinReader:
    n_items, n_workers = problem.n_items, problem.n_workers
    n_edges = min(problem.most_labels, problem.n_actions)
    check_cells(
        "The grids of the graph network", (n_edges + n_items + n_workers) * SIZE, "Use okg."
    )
    return CoinReader(
        on_grid(compact(problem.prior)),
        on_grid(compact(problem.worker_prior)),
        answer_graph(np.zeros((n_items, SIZE)), np.zeros((n_workers, SIZE)), n_edges),
        np.zeros(n_items, MOMENTS),
        np.zeros(n_workers, MOMENTS),
        np.zeros(n_items, np.int64),
        np.zeros(n_edges, np.int64),
        np.zeros(n_workers, np.int64),
        np.zeros(1, PROGRESS),
    )
