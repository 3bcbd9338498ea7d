"""The graph network's inputs for any classes, kinds and groups, from the market's own belief."""

import math
from typing import NamedTuple

import numpy as np

from crowd_agents.features.layout import TIE, Pair
from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, log, record, subroutine
from crowd_env.models.annotators.online import OnlineModel, online_for
from crowd_env.wrappers.features import error_cost
from crowd_policies.voi.value import AnswerValue, answer_value

EXPERT_SKILL = 0.99
NOISE, PRIOR_ANSWERS = 0.6, 8  # one answer's variance about a skill, and the prior's worth
RESCORES = 4  # of all items at most, while as many answers come as there are items
EXPERT_NEWS = 5  # the answers that an expert's counts as in that
WORKER = record(role="i8", group="i8", skill="f8", sd="f8")
FOCUS = record(odds="f8", lead="f8", loss="f8", pending="i8", news="i8")


@compiled
class MarketReader(NamedTuple):
    """A `Reader`."""

    online: OnlineModel
    value: AnswerValue
    error_cost: float
    workers: np.ndarray
    asked: np.ndarray
    """Item by group, and last for no group: the requests so far."""
    focus: np.ndarray
    """Of the item last described. `news` counts the answers since all items were scored."""

    @subroutine
    def reset(self) -> None:
        self.online.reset()
        self.focus[0].news = 0
        for item in range(len(self.asked)):
            for group in range(self.asked.shape[1]):
                self.asked[item, group] = 0
        for worker in range(len(self.workers)):
            self.value.pending[worker] = 0
            self.read_worker(worker)

    @subroutine
    def read_worker(self, worker: int) -> None:
        own, size = self.workers[worker], self.online.probabilities.shape[1]
        self.value.read_worker(worker)
        own.skill, own.sd = EXPERT_SKILL, 0.0
        if own.role != EXPERT:
            own.skill = (self.online.accuracy(worker) * size - 1) / (size - 1)
            own.sd = math.sqrt(NOISE / (PRIOR_ANSWERS + self.online.overlaps[worker]))

    def note_request(self, item: int, worker: int) -> None:
        self.asked[item, self.workers[worker].group] += 1
        self.value.pending[worker] += 1

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> bool:
        state, focus = self.online.model.state, self.focus[0]
        refitted = self.online.update(item, worker, label)
        self.value.pending[worker] -= 1
        focus.news += EXPERT_NEWS if self.workers[worker].role == EXPERT else 1
        for other in range(len(self.workers) * refitted):
            self.read_worker(other)
        n = -1 if refitted else state.latest[item]
        while n >= 0:
            self.read_worker(state.worker[n])
            n = state.earlier[n]
        if not refitted or focus.news * RESCORES < len(self.asked):
            return False
        focus.news = 0
        return True

    def error(self, item: int) -> float:
        return self.online.decide(self.online.probabilities[item])[1] / self.error_cost

    def leader(self, item: int) -> int:
        return self.online.decide(self.online.probabilities[item])[0]

    def role(self, worker: int) -> int:
        return self.workers[worker].role

    def skill(self, worker: int) -> tuple[float, float]:
        return self.workers[worker].skill, self.workers[worker].sd

    def describe_worker(self, worker: int, out: np.ndarray) -> None:
        own = self.workers[worker]
        out[0], out[1] = 2.0 * (own.role == EXPERT), 1.0 * (own.group >= 0)
        out[2] = 3 * own.skill - 2

    def describe_item(self, item: int, discount: float, out: np.ndarray) -> None:
        state, focus = self.online.model.state, self.focus[0]
        chances, focus.loss = self.online.probabilities[item], self.value.focus(item)
        label, agree, differ, focus.pending = self.value.classes[0], 0, 0, 0
        for group in range(self.asked.shape[1]):
            focus.pending += self.asked[item, group]
        n = state.latest[item]
        while n >= 0:
            alone = self.workers[state.worker[n]].group < 0
            agree += alone and state.label[n] == label
            differ += alone and state.label[n] != label
            focus.pending, n = focus.pending - 1, state.earlier[n]
        top, rival = chances[label], chances[self.value.classes[1]]
        focus.odds, focus.lead, doubt = discount * rival / (top + TIE), top - rival, abs(1 - top)
        out[0], out[1] = log(discount * doubt + 1e-4) / 2 + 1, 2 * rival / (doubt + TIE) - 1.5
        out[2] = log((self.error(item) + 0.01) / (doubt + 0.01))  # what the loss makes of an error
        out[3], out[4], out[5] = math.sqrt(agree) - 1, math.sqrt(differ), 6.0 / len(chances) - 2

    def describe_pair(self, item: int, worker: int, promise: float) -> Pair:
        """The skill that is left after the requests to the worker's group; the second class's
        chance if the answer names it; those requests; and how well the item would test the worker.

        Then how well the answer would tell the label from its rivals; the share of the loss that it
        would remove, or -1 while the item waits for another; how much of what will be known of the
        worker is still to come; and for an expert, how few trusted labels there are.
        """
        focus, own, waiting = self.focus[0], self.workers[worker], self.value.pending[worker]
        gain, separation = self.value.of(worker)
        share = -1.0 if focus.pending else 2 * gain / (focus.loss + 1e-6)
        tells = log(separation + 0.003) + 1.5
        if own.role == EXPERT:
            scarce = 12 / (6 + waiting + self.online.schedule[0].trusted)
            return 1.0, 2.0, 0.0, 0.0, tells, share, 0.0, scarce
        asked = self.asked[item, own.group] * (own.group >= 0)
        skill = min(abs(own.skill), EXPERT_SKILL) / (1 + 2 * asked)
        strays = (1 - skill) / self.online.probabilities.shape[1]
        turns = focus.odds * (skill + strays)
        return (
            log(skill + 0.02) + 1,
            4 * turns / (turns + strays) - 2,
            3 * asked / (asked + 2),
            focus.lead * focus.lead * promise,
            tells,
            share,
            3 * waiting / (waiting + self.online.overlaps[worker] + PRIOR_ANSWERS / 2),
            0.0,
        )


def market_reader(problem: Problem) -> MarketReader:
    roster, online = problem.roster or people(problem.n_workers), online_for(problem)
    workers = np.zeros(problem.n_workers, WORKER)
    workers["role"], workers["group"] = roster.kind, roster.group
    asked = np.zeros((problem.n_items, roster.group.max() + 2), np.int32)
    value = answer_value(online, optimism=0.0)
    return MarketReader(online, value, error_cost(problem), workers, asked, np.zeros(1, FOCUS))
