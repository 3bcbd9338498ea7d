"""The environments. Each id is a module with `Env` and `VectorEnv`."""

import gymnasium

from crowd_env.errors import unknown

ENVIRONMENTS = {
    "KCoin-v0": "k_coin",
    "WorkerReliability-v0": "worker_reliability",
    "MultiClass-v0": "multi_class",
    "ContextualCoin-v0": "contextual_coin",
    "SpammerHammer-v0": "spammer_hammer",
}


def register() -> None:
    """Tell Gymnasium the ids. Their modules load on first use."""
    for env_id, module in ENVIRONMENTS.items():
        home = f"{__name__}.{module}"
        gymnasium.register(env_id, f"{home}:Env", vector_entry_point=f"{home}:VectorEnv")


def known_id(env_id: str) -> str:
    """`env_id` without the optional `crowd_env:`, if it is one of ours."""
    name = str(env_id).removeprefix("crowd_env:")
    if name not in ENVIRONMENTS:
        raise unknown("environment", env_id, ENVIRONMENTS)
    return name
