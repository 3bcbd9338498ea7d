"""SpammerHammer-v0: batches for anonymous workers, and one verdict at the end."""

from functools import partial
from typing import Any

from crowd_env.aggregation import find_aggregator
from crowd_env.checks import MAX_ITEMS, budget_range, whole
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.errors import InputError
from crowd_env.interface.batches import BatchEnv, BatchVectorEnv
from crowd_env.models.anonymous.belief import vote_counts
from crowd_env.models.anonymous.crowd import anonymous_crowd, platform


def panels(parts: Any) -> list[Panel]:
    return [Panel("item", "labels", {"positive": parts.positive, "negative": parts.negative})]


def make_spec(
    n_items: int = 100,
    batch: int = 10,
    q: float = 0.3,
    crowd: str = "spammer-hammer",
    aggregator: str = "low-rank",
    budget: Any = None,
    reward: str = "expected",
) -> Spec:
    n_items, batch = whole("n_items", n_items, high=MAX_ITEMS), whole("batch", batch)
    if batch > n_items:
        raise InputError(
            f"A worker cannot get a batch of {batch:,} different items when there are only "
            f"{n_items:,}. Set batch to at most {n_items:,}."
        )
    workers = anonymous_crowd(crowd, q)
    find_aggregator(str(aggregator))
    low, high = budget_range(10 * n_items if budget is None else budget)
    problem = Problem(
        "SpammerHammer-v0",
        n_items,
        budget=high,
        min_budget=low,
        _layout=(("positive", (n_items,)), ("negative", (n_items,))),
        n_workers=-(-high // batch),
        batch=batch,
        picks_batches=True,
    )
    belief = partial(vote_counts, n_items)
    answering = partial(platform, workers, n_items, problem.n_workers)
    return Spec(problem, belief, answering, reward, panels, aggregator=aggregator)


class Env(BatchEnv):
    """Choose the batch for the next, new worker. See docs/environments/spammer-hammer.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(BatchVectorEnv):
    make_spec = staticmethod(make_spec)
