"""Arguments that several environments share."""

import os
import reprlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import crowd_env
from crowd_env.checks import MAX_ITEMS, budget_range, prior_rows, shares, whole, within_limit
from crowd_env.core.spec import Spec
from crowd_env.errors import InputError, unknown
from crowd_env.labels.table import LabelTable
from crowd_env.models.coins.crowd import Chances
from crowd_env.models.replay import recording_of, replay_crowd


def replayed(dataset: Any, **simulation_only: Any) -> LabelTable | None:
    """The table that `dataset` names, if any. Arguments of the simulation cannot go with one."""
    if dataset is None:
        return None
    for name, value in simulation_only.items():
        if value is not None:
            raise InputError(f"{name} describes a simulation. Leave it out, or leave out dataset.")
    if isinstance(dataset, str | os.PathLike):
        return crowd_env.load_dataset(dataset)
    if not isinstance(dataset, LabelTable):
        raise InputError(
            f"dataset must be a name, a folder or a label table, not {reprlib.repr(dataset)}."
        )
    if not len(dataset):
        raise InputError("The data set has no labels.")
    return dataset.checked()


def two_classes(table: LabelTable | None, positive: Any) -> LabelTable | None:
    """`table` with the classes in `positive` as 1 and all others as 0."""
    if table is None:
        if positive is not None:
            raise InputError("positive names classes of a data set. Give dataset as well.")
        return None
    names = [str(name) for name in table.classes]
    if positive is None:
        if len(names) == 2:
            return table
        raise InputError(
            f"The data set has {len(names)} classes ({reprlib.repr(names)[1:-1]}), not two. Name "
            f'the positive ones, as in positive=["{names[-1]}"], or use MultiClass-v0.'
        )
    chosen = [str(name) for name in np.ravel(np.array(positive, dtype=object))]
    for name in chosen:
        if name not in names:
            raise unknown("class", name, names)
    side = np.isin(names, chosen).astype(np.int32)
    if not side.any() or (side.all() and len(names) > 1):
        raise InputError("positive must name at least one class, and leave at least one out.")
    truth = None if table.truth is None else np.where(table.truth < 0, -1, side[table.truth])
    classes = np.array(["negative", "positive"], dtype=object)
    unused: dict[str, Any] = {"gold": None, "predictions": None}
    return replace(table, label=side[table.label], classes=classes, truth=truth, **unused)


def replaying(spec: Spec, table: LabelTable | None) -> Spec:
    """`spec` with the recorded labels of `table`, if there is one, in place of its crowd."""
    if table is None:
        return spec
    recording = recording_of(table, by_worker=spec.problem.picks_workers)
    crowd, capacity = partial(replay_crowd, recording), recording.capacity
    problem = replace(spec.problem, replay=True, n_workers=table.n_workers, _capacity=capacity)
    return replace(spec, problem=problem, crowd=crowd, table=table, exact_belief=False)


def size(name: str, given: Any, default: int, found: int | None, limit: int = MAX_ITEMS) -> int:
    """A size: as `found` in the data if there are any, else as given, else the default."""
    if found is None:
        return whole(name, default if given is None else given, high=limit)
    if given is not None and given != found:
        raise InputError(f"{name} is {given!r}, but the data have {found:,}. Leave it out.")
    within_limit(name, found, limit)
    return found


def length_of(*values: Any) -> int | None:
    """How many entries the first of `values` that is a list has: the default for a size."""
    for value in values:
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            return len(value) or None
    return None


def rows_of(prior: Any) -> Any:
    """`prior` if it has a row for each item or worker, else None."""
    return prior if length_of(prior) and length_of(prior[0]) else None


def budgets(budget: Any, n_items: int, *priors: np.ndarray) -> dict[str, Any]:
    """The `budget` and `min_budget` of a problem."""
    largest = max((float(prior.max()) for prior in priors), default=0.0)
    low, high = budget_range(4 * n_items if budget is None else budget, largest)
    return {"min_budget": low, "budget": high}


def chances(
    prior: np.ndarray, count: int, row: str, true: tuple[str, Any], fixed: tuple[str, Any]
) -> Chances:
    """Where hidden probabilities come from. `true` and `fixed` are arguments with their names."""
    if true[1] is not None and fixed[1] is not None:
        raise InputError(f"Give {true[0]} or {fixed[0]}, not both.")
    return Chances(
        prior.copy() if true[1] is None else prior_rows(*true, count, row=row),
        np.zeros(0) if fixed[1] is None else shares(*fixed, count, row),
    )
