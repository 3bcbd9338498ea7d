"""Each policy chooses what its definition says, and earns what independent prototypes earned."""

import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special

import crowd_policies
from crowd_env import InputError
from crowd_env.models.workers.belief import after_agreement
from crowd_lab import evaluate
from crowd_policies import R1, R2, index_policy, make
from crowd_policies.gittins.index import gittins_index


def decisions(env, policy, seed=0):
    """Each observation's parts with the action taken there."""
    obs, info = env.reset(seed=seed)
    policy.reset(seed)
    over = False
    while not over:
        action = policy.act(obs, info)
        yield env.unwrapped.problem.unpack(obs.astype(float)), action
        obs, _, over, _, info = env.step(action)


def h(a, b):
    return np.maximum(special.betainc(a, b, 0.5), special.betainc(b, a, 0.5))


def at_risk(chance, r1, r2, alpha):
    limits = [(0, chance / alpha), (0, (1 - chance) / alpha)]
    return -optimize.linprog([-r1, -r2], A_eq=[[1, 1]], b_eq=[1], bounds=limits).fun


def first_best(scores, tolerance=1e-12):
    return np.argmax(scores >= np.max(scores) - tolerance)


@pytest.mark.parametrize("prior", [(1, 1), [(1, 1), (2.5, 2), (0.5, 3), (4, 4), (1, 2)]])
@pytest.mark.parametrize(("name", "alpha"), [("kg", 1), ("okg", 1e-6), ("cvar", 0.8)])
def test_one_step_policies_take_the_first_best_item(prior, name, alpha):
    env = gym.make("KCoin-v0", n_items=5, prior=prior, budget=30)
    policy = make(name, env, **{"alpha": alpha} if name == "cvar" else {})
    for (a, b, _), action in decisions(env, policy):
        gains = zip(a / (a + b), h(a + 1, b) - h(a, b), h(a, b + 1) - h(a, b))
        assert action == first_best(np.array([at_risk(*each, alpha) for each in gains]))


def test_gittins_takes_the_highest_index_and_then_follows_okg():
    env = gym.make("KCoin-v0", n_items=4, budget=70)
    for seed in range(5):
        for (a, b, left), action in decisions(env, make("gittins", env), seed):
            scores = np.array([gittins_index(*coin, min(int(left), 30)) for coin in zip(a, b)])
            scores = scores if scores.any() else np.maximum(R1(a, b), R2(a, b))
            assert action == first_best(scores / scores.max())


@pytest.mark.parametrize("name", ["kg", "okg"])
def test_pair_policies_take_the_best_pair(name):
    env = gym.make("WorkerReliability-v0", n_items=4, n_workers=3, budget=30)
    for (a, b, c, d, _), action in decisions(env, make(name, env)):
        scores = []
        for item in zip(a, b):
            for worker in zip(c, d):
                r1, r2 = (h(*after_agreement(*item, *w)) - h(*item) for w in (worker, worker[::-1]))
                chance = np.dot(item, worker) / sum(item) / sum(worker)
                scores.append(max(r1, r2) if name == "okg" else chance * r1 + (1 - chance) * r2)
        assert scores[action] == pytest.approx(max(scores), abs=1e-6)


def test_kg_with_features_takes_the_largest_expected_reward():
    env = gym.make("ContextualCoin-v0", n_items=6, n_features=2, budget=10)
    for _, action in decisions(env, make("kg", env)):
        assert action == np.argmax([copy.deepcopy(env).step(item)[1] for item in range(6)])


def test_uncertainty_sampling_takes_the_least_certain():
    env = gym.make("ContextualCoin-v0", n_items=9, budget=20)
    for parts, action in decisions(env, make("uncertainty", env)):
        assert action == np.argmin(parts.mean**2 / parts.variance)


def test_tiebreak_gives_a_third_label_where_two_disagree():
    env = gym.make("KCoin-v0", n_items=12, budget=48)
    steps = list(decisions(env, make("tiebreak", env)))
    split = list(np.flatnonzero(steps[24][0].a == 2))
    rest = [item for item in range(12) if item not in split]
    assert split
    assert [action for _, action in steps] == [*range(12), *range(12), *split, *rest, *range(12)]


@pytest.mark.parametrize("name", ["random", "rkg"])
def test_random_choices_are_even_and_seeded(name):
    env = gym.make("KCoin-v0", prior=[(1, 1), (1, 1), (3, 1), (1, 1), (1, 1)], budget=1)
    policy = make(name, env)
    firsts = [next(decisions(env, policy, seed))[1] for seed in range(2000)]
    choices = {0, 1, 3, 4} | ({2} if name == "random" else set())
    assert Counter(firsts) == pytest.approx(dict.fromkeys(choices, 2000 / len(choices)), rel=0.15)
    assert firsts[:20] == [next(decisions(env, policy, seed))[1] for seed in range(20)]


def test_kg_is_inconsistent_and_okg_is_consistent():
    arguments = {"theta": [0.7, 0.35, 0.6, 0.4], "budget": 6000}
    env = gym.make("KCoin-v0", **arguments)
    stuck, spread = (
        Counter(action for _, action in decisions(env, make(name, env))) for name in ("kg", "okg")
    )
    assert stuck[0] > 5990
    assert min(spread[item] for item in range(4)) > 200
    assert evaluate("kg", episodes=200, env_kwargs=arguments).accuracy.mean() < 0.8
    assert evaluate("okg", episodes=200, env_kwargs=arguments).accuracy.mean() == 1


def test_okg_takes_turns_after_its_scores_underflow():
    env = gym.make("KCoin-v0", theta=[1, 0], budget=5000)
    assert Counter(action for _, action in decisions(env, make("okg", env))) == {0: 2500, 1: 2500}


COINS = {
    100: {"uniform": 0.7500, "kg": 0.7539, "rkg": 0.7885, "okg": 0.7956, "gittins": 0.7961},
    200: {"uniform": 0.8125, "kg": 0.7544, "rkg": 0.8344, "okg": 0.8607, "gittins": 0.8609},
    300: {"uniform": 0.8438, "kg": 0.7544, "rkg": 0.8602, "okg": 0.8909, "gittins": 0.8911},
    500: {"uniform": 0.8770, "kg": 0.7546, "rkg": 0.8881, "okg": 0.9184, "gittins": 0.9214},
}


@pytest.mark.parametrize("budget", COINS)
def test_the_coin_table(budget):
    for name, expected in COINS[budget].items():
        found = evaluate(name, episodes=4000, env_kwargs={"budget": budget}).expected_accuracy
        assert found.mean() == pytest.approx(expected, abs=0.0012), name
        assert found.mean() < crowd_policies.upper_bound(50, budget)


@pytest.mark.parametrize(
    ("env_id", "budget", "policy", "aggregator", "column", "expected", "noise"),
    [
        ("WorkerReliability-v0", 200, "uniform", "majority", "accuracy", 0.710, 0.01),
        ("WorkerReliability-v0", 500, "uniform", "belief", "accuracy", 0.801, 0.01),
        ("WorkerReliability-v0", 200, "okg", "belief", "accuracy", 0.774, 0.01),
        ("MultiClass-v0", 200, "uniform", "belief", "expected_accuracy", 0.621, 0.004),
        ("MultiClass-v0", 500, "okg", "belief", "expected_accuracy", 0.778, 0.004),
        ("ContextualCoin-v0", 200, "uniform", "belief", "accuracy", 0.946, 0.008),
    ],
)
def test_the_other_tables(env_id, budget, policy, aggregator, column, expected, noise):
    found = evaluate(policy, env_id, 600, env_kwargs={"budget": budget}, aggregator=aggregator)
    assert found[column].mean() == pytest.approx(expected, abs=noise)


@pytest.mark.parametrize(("budget", "expected"), [(2400, 0.840), (3200, 0.864), (8000, 0.8969)])
def test_okg_on_rte(real_data, budget, expected):
    found = evaluate("okg", episodes=40, env_kwargs={"dataset": "rte", "budget": budget})
    assert found.accuracy.mean() == pytest.approx(expected, abs=0.006)


def test_a_users_index_plays_like_the_built_in_policy():
    mine = index_policy(lambda a, b, remaining: max(R1(a, b), R2(a, b)))
    assert evaluate(mine, episodes=50).equals(evaluate("okg", episodes=50))


def test_an_index_that_reads_remaining_is_scored_again_at_each_step():
    env = gym.make("KCoin-v0", n_items=5, budget=25)
    policy = make(index_policy(lambda a, b, n: a if n % 2 else -a - b), env)
    for (a, b, left), action in decisions(env, policy):
        assert action == np.argmax(a if left % 2 else -a - b)


def test_an_index_that_numba_cannot_compile_still_plays():
    def optimistic(a, b, remaining):
        return float(max(h(a + 1, b), h(a, b + 1)) - h(a, b))

    with pytest.warns(UserWarning, match="runs as Python"):
        found = evaluate(index_policy(optimistic), episodes=20)
    assert found.equals(evaluate("okg", episodes=20))


def test_an_index_that_ignores_remaining_is_not_scored_again_and_can_be_copied():
    env = gym.make("KCoin-v0")
    policy = copy.deepcopy(make(index_policy(lambda a, b, n: -min(a, b)), env))
    assert (policy.kernel.reach, policy.act(*env.reset(seed=0))) == (0, 0)


def test_a_policy_for_other_open_actions_is_refused():
    policy = make("okg", gym.make("WorkerReliability-v0"))
    with pytest.raises(InputError, match="other open actions"):
        evaluate(policy, "WorkerReliability-v0", env_kwargs={"repeats": False})


def test_an_index_of_nan_is_named():
    with pytest.raises(InputError, match="NaN"):
        evaluate(index_policy(lambda a, b, remaining: (a - b) / (a - b)))


def test_act_may_be_repeated_and_copied_but_not_skipped():
    env = gym.make("KCoin-v0", n_items=3)
    policy = make("okg", env)
    obs, _, _, _, info = env.step(policy.act(*env.reset(seed=0)))
    assert [policy.act(obs, info) for _ in range(3)] == [1, 1, 1]
    twin = pickle.loads(pickle.dumps(policy))
    obs, _, _, _, info = env.step(1)
    assert twin.act(obs, info) == 2
    obs, _, _, _, info = env.step(2)
    with pytest.raises(InputError, match="every step"):
        policy.act(obs, info)
    with pytest.raises(InputError, match="built for"):
        policy.act(*gym.make("KCoin-v0").reset(seed=0))


@pytest.mark.parametrize(
    ("name", "env_id", "options", "words"),
    [
        ("ogk", "KCoin-v0", {}, "Did you mean"),
        ("gittins", "WorkerReliability-v0", {}, "These do: random, uniform"),
        ("cvar", "KCoin-v0", {"alfa": 0.3}, "Did you mean 'alpha'"),
        ("cvar", "KCoin-v0", {"alpha": 0}, r"in \(0, 1\]"),
        ("dp", "KCoin-v0", {}, "too many for the exact solver"),
    ],
)
def test_mistakes_are_named(name, env_id, options, words):
    with pytest.raises(InputError, match=words):
        make(name, gym.make(env_id), **options)
