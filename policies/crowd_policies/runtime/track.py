"""The learners' track: what a learner may train on, and for how many steps. It is frozen."""

from typing import Any

NAME, ENV_ID = "market-1", "CrowdMarket-v0"
BUDGETS = (2_000_000, 20_000_000)

ARGUMENTS: dict[str, Any] = {"crowd": ["people", "judges", "mixed", "random", "biased"]}
"""Of the track's own cell. They have one roster, so a network of a fixed size fits them."""

_RANDOM, _PEOPLE = {"crowd": "random"}, {"crowd": "people"}
_SIMULATED: list[dict[str, Any]] = [
    ARGUMENTS,
    ARGUMENTS | {"n_items": 40},
    _RANDOM,
    _RANDOM | {"n_items": 300},
    _RANDOM | {"n_items": 60, "n_classes": 2, "budget": [60, 240], "loss": "balanced"},
    _RANDOM | {"n_items": 60, "n_classes": 4, "budget": [60, 240], "cost_weight": 0.03},
    _RANDOM | {"round_size": 50},
    _RANDOM | {"delay": 20},
    _RANDOM | {"n_items": 60, "delay": {"person": 10, "expert": 30}, "presence": 0.5},
    {"crowd": ["judges", "biased"], "n_classes": 5, "loss": "absolute"},
    _PEOPLE | {"n_classes": 2, "budget": [150, 400]},
    _PEOPLE | {"n_items": 150, "n_classes": 5, "n_people": 40, "people_per_item": 6},
]
_REAL: dict[str, dict[str, Any]] = {
    "bluebird": {"n_items": 80, "n_workers": 20},
    "dog": {"n_items": 150, "n_workers": 60},
    "trec": {"n_items": 200, "n_workers": 150, "budget": 300},
    "fact_eval": {"n_items": 150, "n_workers": 30},
    "face": {"n_items": 150},
    "weather": {"n_items": 100, "n_workers": 40},
    "polarity": {"n_items": 200, "n_workers": 100, "budget": 300},
    "sketch": {"n_items": 40, "prices": {"model": 0.2, "expert": 10}},
}
SETS = tuple(_REAL)
"""The real sets that a learner may meet. No cell of the track's suite draws from them."""

MIX = _SIMULATED + [{"dataset": name} | own for name, own in _REAL.items()]
"""Arguments of the environment. A learner may train on any of them, in any shares."""
