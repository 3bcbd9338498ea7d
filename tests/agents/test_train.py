import json
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch

import crowd_agents
import crowd_lab
from crowd_agents import Settings, storage
from crowd_agents.settings import completed
from crowd_agents.training import learners
from crowd_env import InputError

STORED = Path(__file__).with_name("format-1")
TINY = ["--set", "n_items=4", "--steps", 512, "--hyper", "n_envs=8"]
TINY += ["--hyper", "validate_every=256", "--hyper", "validation_episodes=8", "--set", "budget=9"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def stored(tmp_path):
    """A copy of a run that the first release wrote. Never write it anew."""
    return shutil.copytree(STORED, tmp_path / "run")


def test_training_learns_and_carries_over_to_five_times_the_items(tmp_path):
    settings = Settings(env_kwargs={"n_items": 10}, steps=400_000, n_envs=256)
    record = crowd_agents.train(settings, tmp_path)
    assert record["best"]["validation"] > record["curve"][0]["validation"] + 0.02
    agent, okg, uniform = (
        crowd_lab.evaluate(policy, episodes=256).expected_accuracy.mean()
        for policy in (tmp_path, "okg", "uniform")
    )
    assert agent > okg - 0.006 > uniform + 0.03


@pytest.mark.parametrize(
    ("env_id", "algo", "net"),
    [
        ("KCoin-v0", "ppo", "mlp"),
        ("KCoin-v0", "a2c", "shared"),
        ("KCoin-v0", "dqn", "mlp"),
        ("CrowdMarket-v0", "ppo", "shared"),
        ("WorkerReliability-v0", "a2c", "mlp"),
        ("WorkerReliability-v0", "ppo", "shared"),
        ("MultiClass-v0", "ppo", "shared"),
        ("ContextualCoin-v0", "ppo", "shared"),
    ],
)
def test_each_kind_of_run_trains_resumes_and_plays(crowd, tmp_path, env_id, algo, net):
    choice = ["--env", env_id, "--algo", algo, "--net", net]
    assert crowd.json("train", *choice, *TINY, "-o", tmp_path)["steps"] == 512
    before = storage.read_tensors(tmp_path / storage.CHECKPOINT)[0]
    result = crowd.json("train", "--resume", "--steps", 768, "-o", tmp_path)
    assert [point["steps"] for point in result["curve"]] == [0, 256, 512, 768]
    after = storage.read_tensors(tmp_path / storage.CHECKPOINT)[0]
    counters = [name for name in before if name.endswith("/step")]
    assert counters
    assert all(after[name] > before[name] > 0 for name in counters)
    played = crowd_lab.evaluate(tmp_path, env_id, 3, env_kwargs={"n_items": 4})
    # In the market, the models can run out of items while less than a person's price is left.
    assert (played.spent.between(7, 8, "right") if "spent" in played else played.labels == 16).all()


def test_a_run_folder(crowd, tmp_path):
    outcome = crowd("train", *TINY, "--hyper", "gamma=0.5", "-o", tmp_path / "new" / "run")
    assert "256 steps: expected accuracy" in outcome.err
    assert "Kept in" in outcome.out
    folder = tmp_path / "new" / "run"
    record = json.loads((folder / "agent.json").read_text())
    assert (record["format"], record["settings"]["gamma"]) == (2, 0.5)
    assert record["best"]["validation"] == max(point["validation"] for point in record["curve"])
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    logged = events.EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [each.step for each in logged.Scalars("validation/expected_accuracy")] == [0, 256, 512]


def test_the_best_weights_are_kept_not_the_last(tmp_path, monkeypatch):
    scores, seen = iter([0.1, 0.9, 0.5]), []

    def scripted(self, weights):
        seen.append({name: each.clone() for name, each in weights.items()})
        return next(scores)

    monkeypatch.setattr("crowd_agents.training.validation.Validation.of_weights", scripted)
    crowd_agents.train(Settings(steps=256, n_envs=8, validate_every=128), tmp_path)
    kept = storage.read_tensors(tmp_path / storage.WEIGHTS)[0]
    torch.testing.assert_close(kept, seen[1], atol=0, rtol=0)
    assert not all(kept[name].equal(seen[2][name]) for name in kept)


def test_a_seed_decides_the_run(crowd, tmp_path):
    def weights(name, seed):
        crowd.json("train", *TINY, "--seed", seed, "-o", tmp_path / name)
        tensors = storage.read_tensors(tmp_path / name / storage.CHECKPOINT)[0]
        return torch.cat([tensors[name].flatten() for name in sorted(tensors)])

    first = weights("a", 2**70)
    assert first.equal(weights("b", 2**70))
    assert not first.equal(weights("c", 1))


def test_real_labels_train_with_masks(crowd, tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{item},{who},{rng.integers(2)}" for item in range(6) for who in range(item % 3, 5)]
    (tmp_path / "label.csv").write_text("\n".join(["item,worker,label", *rows]))
    (tmp_path / "truth.csv").write_text("item,truth\n0,1\n1,0\n2,1")
    settings = Settings("WorkerReliability-v0", {"dataset": str(tmp_path)}, steps=128)
    rollout = learners.make_learner(completed(settings)).actors[0].collect()
    assert rollout.inputs["is_open"].gather(2, rollout.actions[..., None]).all()
    record = crowd_agents.train(settings, tmp_path / "run")
    assert (record["metric"], record["settings"]["env_kwargs"]["budget"]) == ("accuracy", [4, 14])


def test_a_killed_run_resumes(crowd, tmp_path):
    command = [sys.executable, "-m", "crowd_lab", "train", *map(str, TINY), "-o", str(tmp_path)]
    with subprocess.Popen([*command, "--steps", "1000000000"], stderr=subprocess.PIPE) as run:
        try:
            assert any(line.startswith(b"512 steps") for line in run.stderr)
        finally:
            run.kill()
    saved = storage.read_tensors(tmp_path / storage.CHECKPOINT)[1]
    result = crowd.json("train", "--resume", "--steps", saved["steps"] + 256, "-o", tmp_path)
    assert result["curve"][:-1] == saved["curve"]
    assert result["steps"] == saved["steps"] + 256 >= 768


def test_a_run_of_format_1_plays_well_and_resumes(crowd, stored):
    played, uniform = (
        crowd_lab.evaluate(policy, episodes=20, env_kwargs={"n_items": 7}).expected_accuracy.mean()
        for policy in (stored, "uniform")
    )
    assert played > uniform + 0.02
    tensors, record = storage.read_tensors(stored / storage.CHECKPOINT)
    model = learners.make_learner(Settings(**record["settings"]))
    learners.restore(model, tensors)
    for part, state in learners.state_of(model).items():
        torch.testing.assert_close(dict(state), storage.section(tensors, part), atol=0, rtol=0)
    result = crowd.json("train", "--resume", "--steps", record["steps"] + 1, "-o", stored)
    assert result["curve"][:-1] == record["curve"]


def test_resuming_mends_a_run_killed_between_two_writes(crowd, stored):
    steps = storage.read_record(stored)["steps"]
    wanted = storage.read_tensors(stored / storage.WEIGHTS)[0]
    (stored / storage.RECORD).unlink()
    (stored / storage.WEIGHTS).unlink()
    assert crowd.json("train", "--resume", "-o", stored)["steps"] == steps
    torch.testing.assert_close(storage.read_tensors(stored / storage.WEIGHTS)[0], wanted)


@pytest.mark.parametrize("name", [storage.RECORD, storage.WEIGHTS, storage.CHECKPOINT])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"[]",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:],
    ],
)
def test_a_damaged_file_is_named_and_left_alone(crowd, stored, name, damage):
    (stored / name).write_bytes(damage((stored / name).read_bytes()))
    before = contents(stored)
    if name != storage.WEIGHTS:
        assert f"{name} is damaged" in crowd.refusal("train", "--resume", "-o", stored)
    if name != storage.CHECKPOINT:
        assert f"{name} is damaged" in crowd.refusal("bench", "--policy", stored)
    assert contents(stored) == before


def test_a_newer_format_asks_for_an_upgrade(crowd, stored):
    (stored / storage.RECORD).write_text('{"format": 3}')
    assert "Upgrade" in crowd.refusal("bench", "--policy", stored)
    assert "format 3" in crowd.refusal("train", "--resume", "-o", stored)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "already holds a run"),
        (["--resume", "--env", "MultiClass-v0"], "env_id=KCoin-v0, not MultiClass-v0"),
        (["--resume", "--set", "n_items=9"], "n_items=5, not 9"),
        (["--resume", "--set", "prior=[2,2]"], "prior=its default"),
        (["--resume", "--seed", 3], "seed=0, not 3"),
    ],
)
def test_another_run_is_not_overwritten(crowd, stored, arguments, words):
    before = contents(stored)
    assert words in crowd.refusal("train", *arguments, "-o", stored)
    assert contents(stored) == before


def test_two_runs_cannot_share_a_folder(crowd, stored):
    with filelock.FileLock(stored / ".lock"):
        assert "Another run is writing" in crowd.refusal("train", "--resume", "-o", stored)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--resume"], "no run to resume"),
        (["--algo", "sac"], "ppo, a2c, dqn"),
        (["--net", "cnn"], "shared, mlp"),
        (["--algo", "dqn", "--net", "shared"], "MLP only"),
        (["--env", "SpammerHammer-v0"], "stock Stable-Baselines3"),
        (["--set", "n_item=3"], "'n_items'"),
        (["--hyper", "gama=1"], "'gamma'"),
        (["--hyper", "gamma=2"], "[0, 1]"),
        (["--hyper", "n_envs=100000000"], "past the limit"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(crowd, tmp_path, arguments, words):
    assert words in crowd.refusal("train", *arguments, "-o", tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_arguments_must_be_storable():
    with pytest.raises(InputError, match="JSON"):
        Settings(env_kwargs={"theta": np.ones(3)})


def test_an_agent_says_where_it_fits(crowd, stored, tmp_path):
    refusal = crowd.refusal("bench", "--env", "MultiClass-v0", "--policy", stored)
    assert "trained on KCoin-v0" in refusal
    assert "agent.json is missing" in crowd.refusal("bench", "--policy", STORED.parent.parent)
    crowd.json("train", *TINY, "--net", "mlp", "-o", tmp_path / "mlp")
    assert "an MLP for 4 items" in crowd.refusal("bench", "--policy", tmp_path / "mlp")
