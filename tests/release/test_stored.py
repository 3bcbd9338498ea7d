"""Stored agents, and files in which other libraries refer to a release by module path."""

import json
import shutil

import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import crowd_lab

from . import episodes, market
from .compare import assert_kept, recorded
from .record import RECORDS

STORED, AGENTS = recorded("stored"), recorded("agents", "898da53")


@pytest.mark.parametrize("name", [name for name in STORED if name in episodes.CASES])
def test_the_spec_in_a_minari_data_set_makes_the_same_environment(name):
    today = episodes.single(EnvSpec.from_json(STORED[name]), {})
    assert_kept(today, recorded("environments")[f"single {name}"])


def test_a_model_that_stable_baselines3_saved_plays_as_it_did():
    model = pytest.importorskip("stable_baselines3").PPO.load(RECORDS / "f2e27a9" / "ppo.zip")
    env_id, arguments = episodes.CASES["workers-once"]
    assert_kept(episodes.evaluated(model, env_id, 4, 1, arguments), STORED["ppo.zip"])


@pytest.mark.parametrize("name", ["shared.zip", "mlp.zip"])
def test_a_maskable_model_with_our_problem_in_it_chooses_as_it_did(name):
    model = pytest.importorskip("sb3_contrib").MaskablePPO.load(RECORDS / "898da53" / name)
    actions, _ = model.predict(np.array(AGENTS[name]["obs"], np.float32), deterministic=True)
    assert actions.tolist() == AGENTS[name]["actions"]
    case = episodes.CASES["workers-once"]
    env_id, arguments = case if name == "shared.zip" else (market.MARKET, market.CASES["people"])
    assert crowd_lab.evaluate(model, env_id, 2, env_kwargs=arguments).labels.sum() > 0


@pytest.mark.parametrize("name", market.GRAPH_RUNS)
def test_a_graph_agent_plays_and_resumes(name, crowd, tmp_path):
    pytest.importorskip("sb3_contrib")
    folder = shutil.copytree(RECORDS / "898da53" / name, tmp_path / "run")
    stored = json.loads((folder / "agent.json").read_text())
    env_id, arguments = (stored["settings"][key] for key in ("env_id", "env_kwargs"))
    played = episodes.evaluated(folder, env_id, 4, 1, arguments)
    assert min(played.get("spent", played["labels"])) > 7.9
    if name in AGENTS:  # the market's belief has changed since, and with it the agent's choices
        assert_kept(played, AGENTS[name])
    resumed = crowd.json("train", "--resume", "--steps", stored["steps"] + 1, "-o", folder)
    assert resumed["curve"][:-1] == stored["curve"]
    assert resumed["steps"] > stored["steps"]
