import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from crowd_env import AnswerHistory, ChooseWorker, InputError

MARKET, WORKERS = "CrowdMarket-v0", "WorkerReliability-v0"
KINDS = [range(8), range(8, 11), range(11, 14), [14]]  # of the default market


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped")
@pytest.mark.parametrize("env_id", [MARKET, WORKERS])
def test_it_passes_gymnasiums_checker_at_one_size_for_any_items(env_id):
    env = ChooseWorker(gym.make(env_id, n_items=3))
    check_env(env, skip_render_check=True)
    assert env.observation_space == ChooseWorker(gym.make(env_id, n_items=90)).observation_space


def test_the_least_sure_open_item_goes_to_the_worker_of_that_rank():
    env, rng = ChooseWorker(gym.make(MARKET, n_items=4, budget=60)), np.random.default_rng(0)
    (_, info), inner, over = env.reset(seed=0), env.unwrapped, False
    while not over:
        parts, is_open = inner.problem.unpack(inner.observation()), inner.action_masks()[:-1]
        is_open = is_open.reshape(4, 15)
        action = rng.choice(np.flatnonzero(info["action_mask"][:-1]))
        _, _, over, _, after = env.step(action)
        sureness = parts.probabilities.max(axis=1)
        assert sureness[after["item"]] == pytest.approx(sureness[is_open.any(axis=1)].min())
        (kind,) = (list(own) for own in KINDS if action in own)
        assert after["worker"] in kind
        ranked = np.sort(parts.accuracy[kind])[::-1]
        assert parts.accuracy[after["worker"]] == pytest.approx(ranked[kind.index(action)])
        assert info["action_mask"][:-1].sum() == is_open[after["item"]].sum()
        info = after


def test_the_last_action_stops():
    env = ChooseWorker(gym.make(MARKET, n_items=4))
    env.reset(seed=0)
    _, _, over, _, info = env.step(15)
    assert (over, info["spent"]) == (True, 0)
    with pytest.raises(InputError, match="not in Discrete"):
        env.step(-1)


@pytest.mark.parametrize(("cost_weight", "offered"), [(0, False), (0.06, True)])
def test_a_stop_is_offered_only_where_money_has_a_worth(cost_weight, offered):
    env = ChooseWorker(gym.make(MARKET, n_items=4, cost_weight=cost_weight))
    assert env.reset(seed=0)[1]["action_mask"][-1] == offered


def test_a_round_is_spread_over_the_items():
    env = ChooseWorker(gym.make(MARKET, n_items=4, round_size=4))
    env.reset(seed=0)
    assert [env.step(0)[4]["item"] for _ in range(4)] == [0, 1, 2, 3]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("wrapper", [ChooseWorker, lambda env: AnswerHistory(env, matrix=True)])
def test_a_vector_wrapper_is_the_single_one_in_each_sub_environment(mode, wrapper):
    sizes = {"n_items": 3, "budget": 3}
    ours = wrapper(gym.make_vec(MARKET, 2, autoreset_mode=mode, **sizes))
    theirs = gym.vector.SyncVectorEnv(
        [lambda: wrapper(gym.make(MARKET, **sizes))] * 2, autoreset_mode=mode
    )
    np.testing.assert_equal(ours.reset(seed=[4, 5])[0], theirs.reset(seed=[4, 5])[0])
    for step in range(10):
        actions = np.array([step % 3, 7 * step % 12])
        (*one, info), (*other, wanted) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(one, other)
        np.testing.assert_equal(info["action_mask"], wanted["action_mask"])
        np.testing.assert_equal(list(info.get("final_obs", ())), list(wanted.get("final_obs", ())))


def test_the_matrix_holds_what_the_history_lists():
    sizes = {"n_items": 4, "budget": 9, "round_size": 3}
    both = [AnswerHistory(gym.make(MARKET, **sizes), matrix) for matrix in (False, True)]
    for env in both:
        env.reset(seed=0)
    for action in (0, 16, 9, 47, 31, 10, 2):
        (listed, *_), (obs, *_, info) = (env.step(action) for env in both)
        item, worker, label = listed["history"][listed["history"][:, 0] >= 0].T
        wanted = np.full((4, 15), -1)
        wanted[item, worker] = label
        np.testing.assert_array_equal(obs["answers"], wanted)
        np.testing.assert_array_equal(obs["action_mask"], info["action_mask"])
        assert obs in both[1].observation_space
    assert (len(item), obs["answers"].dtype) == (6, np.int8)
    assert obs["kind"].tolist() == [0] * 8 + [1] * 6 + [2]
    assert obs["group"].tolist() == [-1] * 8 + [0, 0, 0, 1, 1, 1, -1]


def test_an_id_without_workers_is_refused():
    with pytest.raises(InputError, match="KCoin-v0 has none"):
        ChooseWorker(gym.make("KCoin-v0"))
    with pytest.raises(InputError, match="KCoin-v0 names none"):
        AnswerHistory(gym.make("KCoin-v0"), matrix=True)
