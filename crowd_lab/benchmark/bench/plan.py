"""What a benchmark runs: the user's choices, checked, with defaults for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crowd_env.checks import MAX_COUNT
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_env.interface.sources import leaves_open
from crowd_lab.benchmark.bench.ceilings import quick_to_solve
from crowd_lab.benchmark.evaluation.policy_specs import PolicySpec, blamed, members
from crowd_policies import needs
from crowd_policies.runtime.score import check_aggregator
from crowd_policies.runtime.task import Task
from crowd_policies.table import fitting

PROBE = 2**20  # a budget that suits any problem, while its sizes are read
SLOW_EPISODES = 100  # at most, by default, where a step runs in Python
REPLAY_SHARES, REPLAY_EPISODES = (0.2, 0.3, 0.4, 0.5, 1.0), 20


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    """One per budget."""
    rows: dict[str, list[PolicySpec]]
    """By the policy as typed. Several training runs can share a row."""
    aggregators: list[str]
    """Empty for each policy's own."""
    episodes: int
    seed: int

    @property
    def work(self) -> int:
        """The episodes to play in all, with the ceilings as one more policy."""
        return len(self.tasks) * (sum(map(len, self.rows.values())) + 1) * self.episodes


def _labels_per_item(problem: Problem) -> Sequence[int]:
    if needs.prices(problem):  # money, where a person's label costs 1
        return 1, 2, 4
    if needs.batches(problem):  # anonymous workers must meet many items to be told apart
        return 5, 10, 15
    if needs.features(problem):  # one label informs every item
        return 1, 2, 4
    return range(2, 11, 1 if needs.coins(problem) else 2)


def _default_budgets(task: Task) -> list[float]:
    problem = task.problem
    if problem.priced and task.spec.table and problem.roster and problem.capacity:
        cheapest = problem.roster.price[problem.capacity.actions % problem.n_workers].min()
        return [round(max(share * task.cost_of_all, cheapest), 9) for share in REPLAY_SHARES]
    if task.spec.table:
        return [max(1, round(share * task.cost_of_all)) for share in REPLAY_SHARES]
    budgets = [each * task.problem.n_items for each in _labels_per_item(task.problem)]
    return [budget for budget in budgets if budget < MAX_COUNT] or [task.problem.n_items]


def _default_policies(task: Task) -> list[str]:
    """`uniform` comes first, as the others are compared with the first."""
    suits = {
        "dp": quick_to_solve(task),
        "least-sure": task.problem.replay or needs.batches(task.problem),
    } | dict.fromkeys(["voi", "thompson", "iethresh"], needs.prices(task.problem))
    names = [name for name in fitting(task.problem) if suits.get(name, True)]
    return sorted(names, key=lambda name: name not in ("uniform", "regular"))


def _default_episodes(tasks: list[Task]) -> int:
    """More where a decision is cheap, and fewer past 500 labels."""
    problem = tasks[0].problem
    if tasks[0].spec.table:
        return REPLAY_EPISODES
    cheap = {needs.coins: 4000, needs.dice: 1000, needs.batches: 600, needs.prices: 100}
    episodes = next((count for need, count in cheap.items() if need(problem)), 200)
    if tasks[0].spec.in_python or tasks[0].is_wrapped:
        episodes = min(episodes, SLOW_EPISODES)
    work = max(500, *(max(int(task.problem.budget), task.problem.n_items) for task in tasks))
    return max(2, episodes * 500 // work)


def _tasks(source: str, arguments: dict[str, Any], budgets: list[float]) -> list[Task]:
    """One for each budget. A function, or an id that was registered with one, has its own."""
    if "budget" in arguments or not (budgets or leaves_open(source, "budget")):
        return [Task(source, arguments)]
    budgets = budgets or _default_budgets(Task(source, arguments | {"budget": PROBE}))
    return [Task(source, arguments | {"budget": each}) for each in dict.fromkeys(budgets)]


def make_plan(
    env_id: str,
    arguments: dict[str, Any],
    budgets: list[float],
    policies: list[str],
    aggregators: list[str],
    episodes: int | None,
    seed: int,
) -> Plan:
    """Every mistake shows here, before anything is played."""
    if budgets and "budget" in arguments:
        raise InputError("Give --budget or --set budget=..., not both.")
    for name in aggregators:
        check_aggregator(name)
    rows = {text: members(text) for text in policies}
    with blamed(env_id):
        tasks = _tasks(env_id, arguments, budgets)
        largest = max(tasks, key=lambda task: task.problem.budget)
    for text, group in rows.items():
        with blamed(text):
            for member in group:
                member.build(largest.problem)
    rows = rows or {name: members(name) for name in _default_policies(largest)}
    episodes = _default_episodes(tasks) if episodes is None else episodes
    return Plan(tasks, rows, list(dict.fromkeys(aggregators)), episodes, seed)
