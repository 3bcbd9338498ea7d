"""`least-sure`: keep a `bayes-ds` fit of the answers so far, and ask where it is least sure."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.bayes_ds.counts import answer_likelihood, with_noise
from crowd_env.aggregation.bayes_ds.inference import Model, allocate_model, infer
from crowd_env.aggregation.bayes_ds.priors import ACCURACY_ODDS, odds_to_probability
from crowd_env.aggregation.bayes_ds.weights import weight_answers
from crowd_env.aggregation.grouped import group
from crowd_env.checks import MAX_COUNT, number, whole
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.errors import InputError
from crowd_env.jit import compiled, exp, in_python, inline, log, natural, record, subroutine
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking
from crowd_policies.workers.information import PRIOR_STRENGTH, WorkerValue, worker_value

ITEMS_PER_LABEL = 16  # a refit waits for at least one label for every so many items

PROGRESS = record(bought="i8", next_fit="i8")


@inline
def _mass_outside_mode(weights: np.ndarray) -> float:
    """The share of all but the largest, summed so that a tiny one is not lost to rounding."""
    top = rest = 0.0
    for k in range(len(weights)):
        top, rest = max(top, weights[k]), rest + min(top, weights[k])
    return rest / (top + rest)


@compiled
class LeastSure(NamedTuple):
    iterations: int
    refits: int
    vote_share: float
    model: Model
    workers: WorkerValue
    availability: Availability
    ranking: Ranking
    history: np.ndarray
    """(item, worker, label) by answer."""
    votes: np.ndarray
    """Items by classes: the answers, each weighted by its worker's log odds of being right."""
    progress: np.ndarray
    scratch: np.ndarray
    """One number per class."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.progress[0].bought = self.progress[0].next_fit = 0
        self.ranking.begin(seed)
        if self.availability.width > 1:
            self.workers.begin(self.availability, self.ranking.generator)

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        worker, n = max(worker, 0), self.progress[0].bought  # unknown workers count as one
        if n == self.history.shape[1]:
            raise InputError("This policy was built for a smaller budget. Make one for this one.")
        self.history[0, n], self.history[1, n], self.history[2, n] = item, worker, label
        self.progress[0].bought += 1
        if self.availability.width > 1:
            self.workers.learn(worker)
        self.vote(item, worker, label)
        self.update_item(item, worker, label)

    def update_item(self, item: int, worker: int, label: int) -> None:
        """Bayes' rule, with the worker as the last fit saw them."""
        easy, probabilities = self.model.easy[item], self.model.probabilities[item]
        counts, priors = self.model.counts, self.model.priors
        marginal = answer_likelihood(counts, priors, worker, label, self.scratch)
        total = 0.0
        for k in range(len(easy)):
            on_hard = with_noise(self.scratch[k], marginal, priors.hard_item_noise)
            hard = max(probabilities[k] - easy[k], 0.0) * on_hard
            easy[k] *= self.scratch[k]
            probabilities[k] = easy[k] + hard
            total += probabilities[k]
        for k in range(len(easy)):
            easy[k] /= total
            probabilities[k] /= total

    def vote(self, item: int, worker: int, label: int) -> None:
        prior_mean = odds_to_probability(self.model.priors.hyperparameters[ACCURACY_ODDS])
        counts = self.model.counts
        right = counts.right[worker] + PRIOR_STRENGTH * prior_mean
        wrong = counts.wrong[worker] + PRIOR_STRENGTH * (1 - prior_mean)
        self.votes[item, label] += log(right / wrong * (len(self.scratch) - 1))

    @in_python  # or every rollout would compile all of bayes-ds into itself again
    def refit(self, bought: int) -> None:
        """A fit starts afresh, or a class that drifted early would stay adrift."""
        model, (item, worker, label) = self.model, self.history[:, :bought]
        n_items, n_classes = model.easy.shape
        answers = group(item, worker, label, np.full(n_items, -1, np.int32))
        weighted = weight_answers(answers, len(model.counts.matrix_index), n_classes)
        infer(weighted, model, self.iterations, 1e-4)

    @subroutine
    def recount(self, bought: int) -> None:
        self.votes[:] = 0.0
        for n in range(bought):
            item, worker, label = self.history[0, n], self.history[1, n], self.history[2, n]
            self.vote(natural(item), natural(worker), natural(label))

    def error_probability(self, item: int) -> float:
        """The probability that the top class is wrong, by the fit and by the weighted vote.

        A fit that trusts one answer more than another would never buy the labels that could
        show it wrong. The vote treats all answers of a worker alike.
        """
        lead = -math.inf
        for k in range(len(self.scratch)):
            lead = max(lead, self.votes[item, k])
        for k in range(len(self.scratch)):
            odds = exp(self.votes[item, k] - lead)
            self.scratch[k] = self.model.priors.class_prior[k] * odds
        by_fit = _mass_outside_mode(self.model.probabilities[item])
        return self.vote_share * _mass_outside_mode(self.scratch) + (1 - self.vote_share) * by_fit

    @subroutine
    def best_action(self, item: int, remaining: int) -> tuple[float, int]:
        """The value of the item's best open action, and that action, or -1 if none is open."""
        best, action = -math.inf, -1
        for slot in self.availability.slots_of(item):
            if self.availability.is_open(0, slot):
                if self.availability.width == 1:
                    return self.error_probability(item), item
                worker = self.availability.action_of(slot) - item * self.availability.width
                value = self.workers.value(item, worker, remaining)
                if value > best:
                    best, action = value, self.availability.action_of(slot)
        return best, action

    def choose(self, remaining: int) -> int:
        progress, n_items = self.progress[0], self.availability.n_items
        is_due = progress.bought >= progress.next_fit
        if is_due:
            self.refit(progress.bought)
            self.workers.refresh()
            self.recount(progress.bought)
            wait = max(1, n_items // ITEMS_PER_LABEL, progress.bought // self.refits)
            progress.next_fit = progress.bought + wait
        if is_due or self.availability.has_reopened():
            for item in range(n_items):
                value, action = self.best_action(item, remaining)
                self.ranking.put(item, value, action >= 0)
            self.ranking.rebuild()
        elif progress.bought > 0:
            item = natural(self.history[0, progress.bought - 1])
            value, action = self.best_action(item, remaining)
            self.ranking.change(item, value, action >= 0)
        while not self.ranking.all_closed():
            item = self.ranking.best()
            action = self.best_action(item, remaining)[1]
            if action >= 0:
                return action
            self.ranking.drop(item, False)
        return self.availability.stop_action()


def build(
    problem: Problem,
    iterations: int = 4,
    refits: int = 32,
    vote_share: float = 2 / 3,
    optimism: float = 0.5,
    testing: float = 0.2,
) -> CompiledPolicy:
    """The item whose top class is least probable. Where it may choose the worker, the pair whose
    answer tells most about the item and the worker, with ties drawn by the seed.

    A fit has `iterations` rounds, and is made again when the answers have grown by one in `refits`.
    `vote_share` of an item's error probability comes from a weighted vote. `optimism` and `testing`
    are those of `WorkerValue`.
    """
    availability = availability_of(problem)
    picks = availability.width > 1
    model = allocate_model(problem.n_items, np.zeros(problem.n_workers), problem.n_classes)
    kernel = LeastSure(
        whole("iterations", iterations, high=1000),
        whole("refits", refits, high=MAX_COUNT),
        number("vote_share", vote_share, 0, 1),
        model,
        worker_value(
            model,
            problem.n_workers * picks,
            number("optimism", optimism, 0, 2),
            number("testing", testing, 0, 100),
        ),
        availability,
        make_ranking(problem.n_items, random_ties=picks),
        np.zeros((3, problem.most_labels), np.int32),
        np.zeros((problem.n_items, problem.n_classes)),
        np.zeros(1, PROGRESS),
        np.zeros(problem.n_classes),
    )
    return CompiledPolicy(problem, kernel)
