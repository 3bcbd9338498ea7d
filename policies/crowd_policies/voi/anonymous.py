"""`voi` where an action scores the items, and the highest go to a new, anonymous worker."""

from typing import Any

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.spec import is_small
from crowd_env.errors import check_keywords
from crowd_env.jit import BoundKernel, jit
from crowd_policies.oneshot.batches import LearningBatches
from crowd_policies.voi.policy import Voi, build


@jit
def _values(voi: Voi, worker: int, answers: np.ndarray, out: np.ndarray) -> None:
    """Take in a worker's (items, labels), or begin for -1. Then value an answer about each item."""
    if worker < 0:
        voi.begin(out, 0)
    for n in range(answers.shape[1]):
        voi.learn(answers[0, n], worker, answers[1, n])
    voi.value.read_workers()
    voi.progress[0].threshold = np.inf
    for item in range(len(out)):
        voi.rank(item, 1)
        out[item] = voi.items[item].best


class VoiBatches(LearningBatches):
    """`anchors` is as for `least-sure`, and the other options are those of `voi`."""

    def __init__(self, problem: Problem, anchors: float = 0.3, **options: Any) -> None:
        super().__init__(problem, anchors)
        check_keywords(build, options, "policy option")
        self._options, self._owner = options, 0
        self._values, self._value = self._new_kernel(), np.zeros(problem.n_items)

    def _new_kernel(self) -> BoundKernel:
        self._owner = id(self)
        return _values.bind(
            build(self.problem, **self._options).kernel, small=is_small(self.problem)
        )

    def begin(self) -> None:
        if self._owner != id(self):  # a copy, for another sub-environment
            self._values, self._value = self._new_kernel(), self._value.copy()
        self._values.call(-1, np.zeros((2, 0), np.int64), self._value)

    def learn(self, worker: int, answers: np.ndarray) -> None:
        self._values.call(worker, answers, self._value)

    def margins(self) -> np.ndarray:
        return -np.log(np.clip(self._value, 1e-300, 1))
