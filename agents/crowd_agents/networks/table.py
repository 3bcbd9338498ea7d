"""The networks by the name that `--net` gives them."""

from typing import Any

from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.networks.mlp import MlpNetwork
from crowd_agents.networks.shared import SharedNetwork

NETWORKS: dict[str, Any] = {"shared": SharedNetwork, "mlp": MlpNetwork, "graph": GraphNetwork}
