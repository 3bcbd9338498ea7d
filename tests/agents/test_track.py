"""Training on the learners' track."""

import pytest

pytest.importorskip("stable_baselines3")

import crowd_agents
from crowd_agents import Settings
from crowd_agents.settings import completed, variants
from crowd_agents.training.validation import Validation
from crowd_policies.runtime import track

FEW = ["--hyper", "n_envs=4", "--hyper", "n_steps=16", "--hyper", "validation_episodes=1"]


def test_a_run_on_the_track_stays_within_its_steps_also_when_it_is_resumed(crowd, tmp_path):
    record = crowd.json("train", "--track", "--steps", 300, *FEW, "-o", tmp_path)
    assert (record["track"], record["steps"]) == ("market-1", 256)
    assert record["curve"][-1]["steps"] == 256
    assert crowd.json("train", "--resume", "-o", tmp_path)["steps"] == 256


def test_a_run_off_the_track_says_so_and_counts_the_steps_of_imitation(tmp_path):
    sizes = {"n_items": 4, "budget": 8}
    few = {"imitation_states": 3, "validation_episodes": 1}
    settings = Settings("WorkerReliability-v0", sizes, 1, algo="es", imitate="okg", **few)
    record = crowd_agents.train(settings, tmp_path)
    assert (record["track"], record["steps"]) == (None, 3 * 8)  # an episode in each round


def test_any_part_of_the_track_is_validated_on_its_cell():
    settings = completed(Settings(env_kwargs={"n_items": 40}, track=True))
    assert [own["n_items"] for own in variants(settings)] == [40]
    assert [task.arguments for task in Validation(settings).tasks] == [track.ARGUMENTS]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--env", "MultiClass-v0"], "The track is of CrowdMarket-v0"),
        (["--set", "n_items=7"], "distribution has no"),
        (["--hyper", 'mix=[{"dataset": "rte"}]'], "distribution has no"),
    ],
)
def test_what_is_off_the_track_is_refused(crowd, tmp_path, arguments, words):
    assert words in crowd.refusal("train", "--track", *arguments, "-o", tmp_path / "run")
