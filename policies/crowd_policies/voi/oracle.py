"""The market's ceiling: `voi`, told the crowd's true parameters. It is no policy."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.core.roster import EXPERT
from crowd_env.core.spec import Spec
from crowd_env.jit import compiled, in_python, subroutine
from crowd_env.models.annotators.crowd import HARD, AnnotatorCrowd
from crowd_env.models.annotators.inference import read_item
from crowd_env.models.annotators.model import allocate
from crowd_env.models.annotators.online import online
from crowd_env.models.annotators.state import MEMBER, modelled_groups
from crowd_policies.runtime.prices import prices_of
from crowd_policies.runtime.rollout import Rollout, blank_episodes
from crowd_policies.voi.policy import Voi, make_voi

CERTAIN = 1e9  # answers that a known matrix counts as


@compiled
class Informed(NamedTuple):
    """It knows every matrix and share, and nothing of any one item."""

    availability: Availability
    voi: Voi
    crowd: AnnotatorCrowd

    @in_python
    def tell(self) -> None:
        state, crowd = self.voi.value.online.model.state, self.crowd
        size = len(state.shares)
        matrices = np.concatenate([crowd.confusion[0], crowd.group_confusion[0]])
        state.confusion[:, :size] = CERTAIN * matrices.transpose(0, 2, 1) + 1
        state.confusion[:, size] = CERTAIN + size
        state.shares[:] = crowd.shares[0] + 1e-12
        state.scalars["hard"], state.scalars["vote"] = max(crowd.settings[0, HARD], 1e-12), 0.0
        role = np.where(crowd.group >= 0, MEMBER, crowd.kind)
        state.role[: len(role)] = np.where(crowd.sees_truth[0], EXPERT, role)

    @subroutine
    def infer(self, item: int) -> None:
        """The exact posterior, with the crowd's own table in place of the second stage."""
        model = self.voi.value.online.model
        out = model.probabilities[item]
        for k in range(len(out)):
            out[k] = 1e-200
            for state in range(2 * len(out)):
                truth = self.crowd.truth_given_state[0, state // len(out), state % len(out), k]
                out[k] += model.state.posterior[item, state] * truth
        model.correction.read_trusted(model.state, item, out)

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.voi.begin(obs, seed)
        self.tell()
        for item in range(self.availability.n_items):
            read_item(self.voi.value.online.model.state, item)
            self.infer(item)
        self.voi.value.online.plan()

    def note_request(self, item: int, worker: int) -> None:
        self.voi.note_request(item, worker)

    def learn(self, item: int, worker: int, label: int) -> None:
        self.voi.learn(item, worker, label)
        self.infer(item)

    def choose(self, remaining: int) -> int:
        return self.voi.choose(remaining)


def informed_beliefs(spec: Spec, problem: Problem, keys: np.ndarray, budget: int) -> Any:
    """Each episode's final posterior, and each one's truth. None for a crowd it cannot read."""
    engine = spec.engine(1)
    crowd = engine.crowd
    if not isinstance(crowd, AnnotatorCrowd) or problem.roster is None:
        return None
    if not np.array_equal(modelled_groups(crowd.kind, crowd.group), crowd.group):
        return None
    roster, sizes = problem.roster._replace(group=crowd.group), (problem.n_items, problem.n_classes)
    model = online(allocate(*sizes, roster, problem.most_labels), problem.loss, refits=0)
    known = dict.fromkeys(["optimism", "testing", "exploration", "misled"], 0.0)
    parts = availability_of(problem), prices_of(problem), problem.cost_weight
    voi = make_voi(model, *parts, **known)  # type: ignore[arg-type]
    roll_out = Rollout(problem, engine, Informed(voi.availability, voi, crowd))
    found, played = [], blank_episodes(1, problem.n_items, 0)
    for n in range(len(keys)):
        roll_out(keys[n : n + 1], played, budget)
        found.append((model.probabilities.copy(), crowd.truth[0].copy()))
    return tuple(zip(*found))
