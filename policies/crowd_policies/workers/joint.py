"""`joint`: revise early answers as the workers become known, and spend labels on finding the best.

Items are ranked by a Gittins index on the joint posterior and go to the most reliable worker.
But close calls tell little about who answers them. So, while that pays, the policy instead tests
a worker on the item that it is surest of.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.base import check_cells
from crowd_env.checks import number, whole
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of, compact
from crowd_env.errors import InputError
from crowd_env.jit import compiled, inline, natural, record, row_of, shares, subroutine
from crowd_env.models.workers.propagation import (
    GRID,
    SIZE,
    AnswerGraph,
    answer_graph,
    mean_of,
    on_grid,
)
from crowd_policies.gittins.grid import DEPTH, grid_index, index_scratch, likelihoods
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking

PROBES = 4  # of the surest items, how many are considered for a test

PROGRESS = record(edges="i8", turn="i8", horizon="i8", best="i8", rest="i8")
RELIABILITY = record(strength="f8", sd="f8")
SIDES = np.sign(GRID)


@inline
def _nearest_node(value: float) -> int:
    node = SIZE // 2
    while node < SIZE - 1 and GRID[node] + GRID[node + 1] < 2 * abs(value):
        node += 1
    return node


@compiled
@shares("prior", "worker_prior", "likelihoods", "payoffs", "cells", "scratch")
class Joint(NamedTuple):
    testing: float
    optimism: float
    """Standard deviations added to a worker's mean, to choose who labels an item."""
    revisits: int
    wear: float
    pause: int
    prior: np.ndarray
    worker_prior: np.ndarray
    graph: AnswerGraph
    availability: Availability
    newest: np.ndarray
    """Each item's newest edge, or -1."""
    older: np.ndarray
    """For each edge, the one before it of the same item, or -1."""
    reliabilities: np.ndarray
    """Each worker's |mean of r|, and the standard deviation of r."""
    by_index: Ranking
    by_certainty: Ranking
    progress: np.ndarray
    likelihoods: np.ndarray
    payoffs: np.ndarray
    cells: np.ndarray
    probes: np.ndarray
    scratch: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        now = self.progress[0]
        self.by_index.begin(seed)
        now.edges, now.turn, now.horizon, now.rest = 0, 0, DEPTH, 0
        for worker in range(len(self.reliabilities)):
            for node in range(SIZE):
                row = row_of(self.worker_prior, worker)
                self.graph.workers[worker, node] = self.worker_prior[row, node]
            self.rate(worker)
        now.best = self.leading(-1, False)
        self.newest[:] = -1
        for item in range(len(self.newest)):
            for node in range(SIZE):
                self.graph.items[item, node] = self.prior[row_of(self.prior, item), node]
            self.rank(item)

    @subroutine
    def rate(self, worker: int) -> None:
        weights, square = self.graph.workers[worker], 0.0
        for node in range(SIZE):
            square += weights[node] * (GRID[node] * GRID[node])
        mean, own = abs(mean_of(weights)), self.reliabilities[worker]
        own.strength, own.sd = mean, math.sqrt(max(square - mean * mean, 0.0))

    @subroutine
    def leading(self, left_out: int, optimistic: bool) -> int:
        """The worker with the best mean, or with the best that can be hoped for."""
        best, top = 0, -1.0
        for worker in range(len(self.reliabilities)):
            value = self.reliabilities[worker].strength + optimistic * self.reliabilities[worker].sd
            if worker != left_out and value > top + 1e-9:
                best, top = worker, value
        return best

    def asked_of(self, item: int, optimism: float) -> int:
        """The best worker who is open for the item, or -1."""
        best, top = -1, -1.0
        for slot in self.availability.slots_of(item):
            worker = self.availability.action_of(slot) - item * self.availability.width
            value = self.reliabilities[worker].strength + optimism * self.reliabilities[worker].sd
            if self.availability.is_open(0, slot) and value > top + 1e-9:
                best, top = worker, value
        return best

    @subroutine
    def rank(self, item: int) -> None:
        now, weights = self.progress[0], self.graph.items[item]
        some_close = self.availability.limited or self.availability.is_narrowed()
        worker = self.asked_of(item, 0.0) if some_close else now.best
        table = self.likelihoods[SIZE * _nearest_node(self.reliabilities[worker].strength) :]
        index = grid_index(weights, SIDES, table, now.horizon, self.scratch)
        # Items that no answer in reach can turn come last, the least certain first.
        score = index if index > 1e-12 else -abs(self.graph.chance_positive(item) - 0.5)
        self.by_index.change(item, score, True)
        if worker < 0:
            self.by_index.drop(item, self.availability.may_reopen(item))
        self.by_certainty.change(item, abs(mean_of(weights)), True)

    @subroutine
    def update_messages(self, item: int) -> None:
        edge = self.newest[item]
        while edge >= 0:
            self.graph.update_messages(edge)
            self.rate(natural(self.graph.edges[edge].worker))
            edge = self.older[edge]

    @subroutine
    def find_edge(self, item: int, worker: int) -> int:
        edge = self.newest[item]
        while edge >= 0 and self.graph.edges[edge].worker != worker:
            edge = self.older[edge]
        return edge

    def edge_of(self, item: int, worker: int) -> int:
        edge, now = self.find_edge(item, worker), self.progress[0]
        if edge < 0:
            if now.edges == len(self.older):
                raise InputError("This joint policy was built for a smaller budget.")
            edge, now.edges = now.edges, now.edges + 1
            self.graph.connect(edge, item, worker)
            self.older[edge], self.newest[item] = self.newest[item], edge
        return edge

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        now, edge = self.progress[0], self.graph.edges[self.edge_of(item, worker)]
        now.rest -= 1
        edge.ones += label
        edge.zeros += 1 - label
        for count in range(self.revisits + 1):
            now.turn = (now.turn + (count > 0)) % len(self.newest)
            self.update_messages(now.turn if count else item)
            self.rank(now.turn if count else item)

    @subroutine
    def probe_for(self, worker: int) -> int:
        """Among the surest items, one that the worker has not worn out."""
        probe, top = 0, -1.0
        for place in range(len(self.probes)):
            item = self.probes[place] = self.by_certainty.best()
            self.by_certainty.change(item, 0.0, False)
            index = self.find_edge(item, worker)
            asked = (self.graph.edges[index].ones + self.graph.edges[index].zeros) * (index >= 0)
            lead = mean_of(self.graph.items[item])
            value = lead * lead / (1 + asked / self.wear)
            if value > top:
                probe, top = item, value
        for item in self.probes:
            self.by_certainty.change(item, abs(mean_of(self.graph.items[item])), True)
        return probe

    @subroutine
    def worth_testing(self, worker: int, rival: int, probe: int) -> float:
        """The rise in the best worker's r that each answer of `worker` about `probe` can buy."""
        side = 1.0 if mean_of(self.graph.workers[worker]) >= 0 else -1.0
        for cell in range(SIZE * SIZE):
            self.payoffs[cell] = side * GRID[cell % SIZE] - self.reliabilities[rival].strength
        self.graph.fill_pair(self.cells, probe, worker, self.find_edge(probe, worker))
        return grid_index(self.cells, self.payoffs, self.likelihoods, DEPTH, self.scratch)

    def test(self, remaining: int) -> int:
        """The action that tests a worker, or -1 if no test pays for its label.

        A rise dr makes each remaining label worth about dr / r more.
        """
        best = self.progress[0].best
        chosen, top = -1, self.reliabilities[best].strength / remaining
        for turn in range(2):
            worker = self.leading(best, True) if turn else best
            probe = self.probe_for(worker)
            worth = self.worth_testing(worker, best if turn else self.leading(best, False), probe)
            action = self.availability.join(probe, worker)
            if self.testing * worth > top and self.availability.is_open(0, action):
                chosen, top = action, self.testing * worth
        return chosen

    def choose(self, remaining: int) -> int:
        now = self.progress[0]
        now.best, now.horizon = self.leading(-1, False), min(remaining, DEPTH)
        self.by_index.restore(self.availability)
        if not self.availability.limited and len(self.reliabilities) > 1 and now.rest <= 0:
            action = self.test(remaining)
            if action >= 0:
                return action
            now.rest = self.pause + 1
        item = -1
        while item != self.by_index.best():  # an index may date from a longer horizon
            item = self.by_index.best()
            self.rank(item)
        return self.availability.join(item, max(self.asked_of(item, self.optimism), 0))


def build(
    problem: Problem,
    testing: float = 1.0,
    optimism: float | None = None,
    revisits: int = 2,
    wear: float = 12,
    pause: int = 3,
) -> CompiledPolicy:
    """`testing` scales the worth of a test of a worker; 0 makes none. `wear` repeats halve the
    use of an item as a test, and `pause` labels pass after no test was worth making. After each
    label, the messages of its item and of `revisits` others are updated.

    Real workers who favour the same label vouch for each other in this model. On recorded labels
    the default `optimism` is therefore high, which keeps the policy from settling on them.
    """
    if optimism is None:
        optimism = 2.0 if problem.replay else 0.5
    availability, n_items, n_workers = availability_of(problem), problem.n_items, problem.n_workers
    n_edges = min(problem.budget, availability.n_slots())
    check_cells("The grids of joint", (n_edges + n_items + n_workers) * SIZE, "Use okg.")
    kernel = Joint(
        number("testing", testing, 0, 100),
        number("optimism", optimism, 0, 100),
        whole("revisits", revisits, 0, 1000),
        number("wear", wear, 0, math.inf, "()"),
        whole("pause", pause, 0, 1000),
        on_grid(compact(problem.prior)),
        on_grid(compact(problem.worker_prior)),
        answer_graph(np.zeros((n_items, SIZE)), np.zeros((n_workers, SIZE)), n_edges),
        availability,
        np.zeros(n_items, np.int64),
        np.zeros(n_edges, np.int64),
        np.zeros(n_workers, RELIABILITY),
        make_ranking(n_items),
        make_ranking(n_items),
        np.zeros(1, PROGRESS),
        likelihoods(),
        np.zeros(SIZE * SIZE),
        np.zeros(SIZE * SIZE),
        np.zeros(min(n_items, PROBES), np.int64),
        index_scratch(),
    )
    return CompiledPolicy(problem, kernel)
