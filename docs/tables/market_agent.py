"""Make the market's shipped agent: python -m docs.tables.market_agent

It is the mean of the track's three long graph runs, which are trained first if they are missing.
"""

import json
from pathlib import Path

import numpy as np

from crowd_agents import Settings, storage
from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.play import SHIPPED
from crowd_agents.settings import make_problem
from docs.tables.common import MARKET
from docs.tables.learners import SEEDS, run_of


def mean_of(networks: list[GraphNetwork]) -> GraphNetwork:
    """One network whose logits are the mean of theirs: it has all ReLUs, and one linear unit."""
    each = np.array([network.weights() for network in networks])
    each[:, -1] /= len(networks)
    linear = np.append(each[:, -1, 0] @ each[:, :-1, 0], 1)
    weights = np.column_stack([linear, *each[:, :, 1:]])
    mean = GraphNetwork(networks[0].problem, weights.shape[1])
    mean.set_weights(weights)
    return mean


def _network(folder: Path, settings: Settings) -> GraphNetwork:
    network = GraphNetwork(make_problem(settings))
    network.load_state_dict(storage.read_tensors(folder / storage.WEIGHTS)[0])
    return network


def main() -> None:
    folders = [run_of(f"graph-20-{seed}") for seed in SEEDS]
    records = [json.loads((folder / storage.RECORD).read_bytes()) for folder in folders]
    mean = mean_of([_network(own, Settings(**records[0]["settings"])) for own in folders])
    record = {name: records[0][name] for name in ("sizes", "parts")}
    record |= {name: sum(own[name] for own in records) for name in ("steps", "seconds")}
    record["settings"] = records[0]["settings"] | {"hidden": mean.hidden.out_features}
    storage.write_run(SHIPPED / MARKET, record, {"best": mean.state_dict()})
    (SHIPPED / MARKET / storage.CHECKPOINT).unlink()


if __name__ == "__main__":
    main()
