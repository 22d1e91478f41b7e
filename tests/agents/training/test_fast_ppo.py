import itertools
import json
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

import war_env
from tests.support import ROOT, WAR
from war_env import agents, experiments
from war_env.agents.training import snapshots
from war_env.agents.training.config import Segment, Training
from war_env.agents.training.fast_ppo import FastPPO
from war_env.experiments.runs.config.reading import STUDIES
from war_env.experiments.runs.config.toml import read_toml
from war_env.policy.composite import forgetful

TINY = {"trainer": "fast_ppo", "steps": 1024, "n_envs": 32, "n_steps": 8, "batch_size": 128}
TINY |= {"checkpoint_steps": 512, "eval_games": 6, "layers": [16, 16]}
# Players go out early here, and many games are cut.
CROWD = war_env.rules("mini", players=3, ranks=6, max_battles=14)

USERS_NETWORKS = """
import torch

class Plain(torch.nn.Module):
    def __init__(self, layout, layers):
        super().__init__()
        self.linear = torch.nn.Linear(layout.size, layout.actions + 1)

    def forward(self, observations):
        outputs = self.linear(observations).tanh()
        return outputs[:, 1:], outputs[:, :1]

class Counting(Plain):
    "Its state, and so its value, is the number of decisions that it has made."

    def initial_state(self, rows):
        return torch.full((rows, 1), 100.0)

    def forward(self, observations, state):
        return super().forward(observations)[0], state[:, 0], state + 1

class NoValues(Plain):
    def forward(self, observations):
        return super().forward(observations)[0]

class InPlace(Plain):
    def forward(self, observations):
        outputs = self.linear(observations).tanh().mul_(2)
        return outputs[:, 1:], outputs[:, 0]

def no_arguments():
    return torch.nn.Linear(3, 3)

def too_narrow(layout, layers):
    return torch.nn.Linear(3, 3)
"""


@pytest.fixture
def _users_networks(monkeypatch, tmp_path):
    Path("my_networks.py").write_text(USERS_NETWORKS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_networks", None)


def begun(rules, updates=1, opponent="random", **settings):
    """A learner whose games have begun, and its segment."""
    training = Training.parse(TINY | settings)
    learner = FastPPO([war_env.rules(rules)], training, 0)
    decisions = updates * training.n_envs * training.n_steps
    segment = Segment("ppo", 0, decisions, 1, 0, decisions)
    learner.begin_segment(segment, agents.load(opponent))
    return learner, segment


def scramble(network):
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data.normal_(0, 0.3, generator=generator)


def recorded(batch):
    """A list that gets the deciding seats, the rewards and the two flags of each step."""
    steps, step = [], batch.step

    def recording(actions):
        seats, result = batch.observe()[2], step(actions)
        steps.append((seats, *(part.copy() for part in result[3:])))
        return result

    batch.step = recording
    return steps


def weights_in(folder):
    with np.load(Path(folder, "checkpoint.npz")) as arrays:
        return np.concatenate([arrays[key].ravel() for key in arrays if key.startswith("model/")])


def plain_advantages(steps, values, game, seat, gamma, gae_lambda):
    """By the textbook, for the decisions of one seat in one row whose outcome is known."""
    episodes = [[]]
    for step, (seats, rewards, terminated, truncated) in enumerate(steps):
        if seats[game] == seat:
            episodes[-1].append({"step": step, "value": values[step][game], "reward": 0.0})
        if episodes[-1]:
            episodes[-1][-1]["reward"] += rewards[game, seat]
        if terminated[game] or truncated[game]:
            episodes[-1].append({"value": 0.0})
            episodes.append([])
    found = {}
    for episode in episodes:
        pairs = list(itertools.pairwise(episode))
        deltas = [now["reward"] + gamma * later["value"] - now["value"] for now, later in pairs]
        for at, (now, _) in enumerate(pairs):
            later = enumerate(deltas[at:])
            found[now["step"]] = sum((gamma * gae_lambda) ** k * delta for k, delta in later)
    return found


@pytest.mark.parametrize(
    ("rules", "self_play"),
    [(CROWD, True), (CROWD, False), (war_env.rules(players=8, ranks=8, max_battles=9), True)],
)
def test_each_decision_is_learnt_from_once_with_the_advantage_of_a_plain_reference(
    rules, self_play
):
    learner, _ = begun(rules, self_play=self_play, gamma=0.9, gae_lambda=0.8)
    scramble(learner.network)
    (rollout,), values, judged = learner.rollouts, [], set()
    steps, front = recorded(rollout.batch), rollout.learners
    for _ in range(5):
        rollout.collect(8, None)
        values += list(rollout.values[front:].copy())
        advantages, complete, *_ = rollout.estimates
        for game, seat in itertools.product(range(32), range(rules.players)):
            found = plain_advantages(steps, values, game, seat, 0.9, 0.8)
            for step in {step for step in found if (step, game) not in judged}:
                judged.add((step, game))
                place = step - (len(steps) - 8)
                place = front + place if place >= 0 else seat * self_play
                assert advantages[place, game] == pytest.approx(found[step], abs=1e-5)
                assert complete[place, game]
                complete[place, game] = False
        assert not complete.any()
    _, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
    assert truncated.any()
    assert (terminated & ~truncated).any() or rules.players == 8
    assert rewards[~terminated].any()


@pytest.mark.usefixtures("_users_networks")
def test_recurrent_state_never_crosses_games_or_seats():
    learner, _ = begun(CROWD, self_play=True, network="my_networks:Counting")
    (rollout,), counts = learner.rollouts, np.zeros((32, 3))
    steps, games = recorded(rollout.batch), np.arange(32)
    for _ in range(5):
        rollout.collect(8, None)
        for values, (seats, _, terminated, _) in zip(rollout.values[3:], steps[-8:], strict=True):
            assert np.array_equal(values, 100 + counts[games, seats])
            counts[games, seats] += 1
            counts[terminated] = 0
    assert sum(terminated.sum() for _, _, terminated, _ in steps) > 32


@pytest.mark.usefixtures("_users_networks")
@pytest.mark.parametrize("network", ["gru", "rank_rnn", "my_networks:Counting", "mlp"])
def test_learning_replays_the_very_chances_and_values_that_were_played(network):
    learner, _ = begun("mini" if network == "rank_rnn" else CROWD, self_play=True, network=network)
    scramble(learner.network)
    (rollout,) = learner.rollouts
    for _ in range(4):
        rollout.collect(8, None)
        visits = torch.zeros(len(rollout.actions))
        for rows, recur in rollout.minibatches():
            logits, values = learner.network.evaluate(rollout.features[rows], recur())
            log_probs = (logits + rollout.barred[:, rows]).log_softmax(0)
            taken = log_probs.gather(0, rollout.actions[None, rows])[0]
            is_real = torch.tensor(rollout.seats.ravel() >= 0)[rows]
            played = rollout.log_probs[rows], torch.tensor(rollout.values.ravel())[rows]
            for now, then in zip((taken, values), played, strict=True):
                torch.testing.assert_close(now[is_real], then[is_real], atol=1e-4, rtol=1e-4)
            visits[rows] += 1
        assert (visits == 1).all()
        assert not rollout.batch.illegal.any()


def test_self_play_on_mini_becomes_hard_to_exploit():
    settings = {"trainer": "fast_ppo", "self_play": True, "steps": 12_000_000, "eval_games": 10}
    settings |= {"reward": "sparse", "gamma": 0.99, "magnet": 0.2}
    settings |= {"batch_size": 1024, "learning_rate": 5e-3}
    agent = agents.train("mini", "a", **settings)
    assert agents.exploitability("mini", agent) < 0.2 < agents.exploitability("mini", "random")
    assert agent.deterministic


@pytest.mark.parametrize("threads", [1, 2])
def test_it_learns_to_beat_an_opponent_on_one_core_and_on_two(threads):
    settings = {"trainer": "fast_ppo", "network": "forecast", "n_envs": 256, "threads": threads}
    learner, segment = begun("classic", 25, **settings, n_steps=32, batch_size=1024, layers=[32])
    learner.reinforce(segment, lambda steps, numbers: None)
    torch.set_num_threads(1)
    match = experiments.compare("classic", [snapshots.take(learner), "random"], 100).matches[0]
    assert match.win_rate.low > 0.55


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_imitation_learns_the_teachers_choices(network):
    learner, segment = begun("mini", 20, network=network, n_envs=128, learning_rate=0.01)
    batch = war_env.Batch("mini", 200, stream="validation")
    observations, masks, _ = batch.observe()
    learner.imitate(segment, agents.load("high_first"), lambda steps, numbers: None)
    chosen = snapshots.take(learner).act(observations, masks, *[range(200)] * (network == "gru"))
    assert np.mean(chosen == (masks * np.arange(5)).argmax(axis=1)) > 0.9


def logged(name, **settings):
    learner, segment = begun(
        "mini", 40, self_play=True, reward="sparse", learning_rate=0.02, **settings
    )
    numbers = []
    learner.reinforce(segment, lambda steps, own: numbers.append(own[f"train/{name}"]))
    return np.array(numbers)


def test_a_stronger_magnet_holds_the_policy_nearer():
    weak, strong = (logged("magnet_kl", magnet=weight)[-10:].mean() for weight in (1e-3, 1))
    assert 0 < 5 * strong < weak


def test_a_moving_magnet_follows_the_network_at_its_rate():
    learner, segment = begun("mini", magnet=1, magnet_rate=0.25)
    before = parameters_to_vector(learner.network.parameters()).clone()
    learner.reinforce(segment, lambda steps, numbers: None)
    after, magnet = (parameters_to_vector(own.parameters()) for own in learner.model.values())
    assert not torch.equal(before, after)
    torch.testing.assert_close(magnet, 0.75 * before + 0.25 * after)
    fixed, moving = (logged("magnet_kl", magnet=1e-3, magnet_rate=rate) for rate in (0, 1))
    assert 5 * moving[-10:].mean() < fixed[-10:].mean()


def test_the_entropy_bonus_keeps_the_policy_mixed():
    without, with_bonus = (logged("entropy", ent_coef=weight)[-20:].mean() for weight in (0, 1))
    assert without < 0.9 * with_bonus


@pytest.mark.parametrize(("final", "expected"), [(None, [5, 5, 5, 5]), (1, [5, 4, 3, 2])])
def test_the_entropy_bonus_follows_its_schedule(final, expected):
    learner, segment = begun("mini", 4, ent_coef=5, final_ent_coef=final)
    with mock.patch.object(learner, "_update", wraps=learner._update) as update:
        learner.reinforce(segment, lambda steps, numbers: None)
    assert [-call.args[2]["entropy"] for call in update.call_args_list] == expected


def test_memory_does_not_grow_with_the_steps():
    learner, segment = begun(CROWD, 30, self_play=True, network="gru")
    sizes = []
    tracemalloc.start()
    try:
        learner.reinforce(segment, lambda *_: sizes.append(tracemalloc.get_traced_memory()[0]))
    finally:
        tracemalloc.stop()
    (rollout,) = learner.rollouts
    assert sizes[-1] - sizes[15] < 15 * rollout.rewards.nbytes / 2
    assert not (rollout.memory.states.requires_grad or rollout.features.requires_grad)


def test_a_recurrent_opponent_forgets_the_games_that_a_segment_leaves_unfinished():
    opponent = snapshots.take(begun("classic", network="gru")[0])
    learner, segment = begun("classic", opponent=opponent)
    for seed in range(2, 6):
        learner.reinforce(segment, lambda steps, numbers: None)
        assert 0 < len(opponent._memories) <= 32
        learner.begin_segment(segment._replace(seed=seed), opponent)


def test_a_killed_run_resumes_to_the_same_weights():
    settings = TINY | {"steps": 8192, "imitate": 320, "teacher": "exact", "layers": 16}
    settings |= {"opponents": "self + counter", "magnet": 0.1, "magnet_rate": 0.1, "threads": 2}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    with subprocess.Popen([*WAR, "train", "--preset", "mini", "--out", "a", *options]) as process:
        while process.poll() is None and not Path("a/agent.json").exists():
            time.sleep(0.01)
        process.kill()
    assert len(json.loads(Path("a/training.json").read_text())["curve"]) < 17
    for folder in "ab":
        agents.train("mini", folder, **settings)
    agents.train("mini", "other", 1, **settings)
    assert np.array_equal(weights_in("a"), weights_in("b"))
    assert not np.array_equal(weights_in("a"), weights_in("other"))


@pytest.mark.usefixtures("_users_networks")
@pytest.mark.parametrize(
    ("network", "rules", "shown"),
    [
        ("conv", war_env.rules("prisoners", ranks=4, max_battles=40), {"view": "cards"}),
        ("attention", war_env.rules("mini", secret_order=True, max_battles=40), {}),
        ("gru", CROWD, {"view": "table", "history": 4}),
        ("rank_rnn", war_env.rules("mini", max_battles=40), {"view": "table", "history": 4}),
        ("forecast", war_env.rules("mini", low_wins=True, max_battles=40), {"history": 2}),
        ("my_networks:Plain", CROWD, {}),
        ("my_networks:Counting", CROWD, {"forget": True}),
    ],
)
def test_each_network_ends_as_a_folder_that_plays_as_it_was_validated(network, rules, shown):
    agent = agents.train(rules, "a", network=network, self_play=True, **TINY | shown)
    assert agent.stateful == (network in ("gru", "rank_rnn"))
    assert agent.temperature == rules.secret_order
    training = Training.parse(json.loads(Path("a/training.json").read_text())["settings"])
    learner = FastPPO([rules], training, 0)
    learner.from_arrays(dict(np.load("a/checkpoint.npz")))
    stored, in_torch = (
        war_env.simulate(rules, own, 30, threads=1) for own in ("a", snapshots.take(learner))
    )
    assert np.array_equal(stored.battles, in_torch.battles)
    assert np.array_equal(stored.payoffs, in_torch.payoffs)


@pytest.mark.usefixtures("_users_networks")
@pytest.mark.parametrize("network", ["gru", "rank_rnn", "my_networks:Counting"])
def test_with_forget_the_same_network_makes_every_decision_as_its_first(network):
    recurrent, stateless = (begun("mini", network=network, forget=own)[0] for own in (False, True))
    weights = (parameters_to_vector(own.network.parameters()) for own in (recurrent, stateless))
    assert torch.equal(*weights)
    scramble(recurrent.network)
    scramble(stateless.network)
    wiped, plain = forgetful(snapshots.take(recurrent)), snapshots.take(stateless)
    batch = war_env.Batch("mini", 50)
    for _ in range(3):
        np.testing.assert_allclose(wiped.values(batch), plain.values(batch), atol=1e-5)
        batch.step(plain.decide(batch))


def test_rank_rnn_reads_from_a_long_history_the_cards_that_the_piles_show():
    rules, aheads = war_env.rules("classic", ranks=5), []
    for view, history in (("table", 60), ("cards", 0)):
        network = begun(rules, network="rank_rnn", view=view, history=history)[0].network
        batch = war_env.Batch(rules, 100, view=view, history=history)
        batch.reset(0)
        for _ in range(12):
            observations = batch.step(agents.load("high_first").decide(batch))[0]
        aheads.append(network.features(torch.tensor(observations))[:, network.size :])
    assert torch.equal(*aheads)
    seen = war_env.decode(observations, rules, "cards")
    next_rivals = seen.piles[np.arange(100), 1, seen.pile_sizes[:, 0]]
    assert aheads[0][:, 0].tolist() == next_rivals.tolist()
    assert next_rivals.any()


def test_rank_rnn_learns_from_rewards_alone_to_play_better_than_with_its_state_wiped():
    task = experiments.task("memory_small")
    (rules,), shipped = task.test_rules, read_toml(STUDIES / "baselines_memory_small.toml")
    settings = shipped["training"] | {"view": task.view, "history": task.history, "n_steps": 32}
    learner, segment = begun(rules, 40, **settings)
    learner.reinforce(segment, lambda steps, numbers: None)
    agent = snapshots.take(learner)
    remembering, wiped = (
        experiments.compare(rules, [own, "random"], 1000).matches[0].win_rate
        for own in (agent, forgetful(agent))
    )
    assert remembering.low > wiped.high


def test_forecast_counts_the_cards_that_a_known_war_will_win():
    learner, _ = begun("classic", network="forecast")
    # The fives tie, and the nine takes the war, with the face-down ace. Then the three loses.
    game = war_env.Game("classic", deal=[[7, 5, 2, 9, 3], [6, 5, 13, 8, 4]])
    observations = torch.tensor(game.observe(0, view="open")[None])
    features = learner.network.features(observations)[0, : learner.network.size]
    now, later = ((features[-26:] + 1) * 2).round().long().split(13)
    assert torch.arange(1, 14).repeat_interleave(now).tolist() == [2, 3, 5, 9]
    assert torch.arange(1, 14).repeat_interleave(later).tolist() == [2, 5, 5, 8, 9, 13]


def test_under_secret_order_the_saved_agent_plays_its_mixed_policy():
    rules = war_env.rules("mini", secret_order=True)
    agents.train(rules, "a", self_play=True, magnet=0.5, **TINY)
    observations, masks, _ = war_env.Batch(rules, 50).observe()
    mixed, greedy = (
        agents.load(name).probabilities(observations, masks) for name in ("a", "a:temperature=0")
    )
    assert np.array_equal(mixed > 0.01, masks != 0)
    assert np.array_equal(greedy, np.eye(5)[mixed.argmax(axis=1)])


def test_a_stored_agent_of_format_6_samples_as_it_did():
    agent = agents.load(ROOT / "tests" / "stored" / "agent_format_6")
    assert agent.temperature == 1
    assert war_env.simulate(agent.rules, agent, 200).battles.sum() == 1379


@pytest.mark.usefixtures("_users_networks")
@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("mini", {"network": "atention"}, "Did you mean 'attention'"),
        ("mini", {"network": "conv", "view": "table"}, "conv does not fit: it reads the piles"),
        ("mini", {"network": "forecast", "view": "cards"}, "needs view=counting"),
        ("three_player", {"network": "forecast"}, "needs players=2"),
        ("mini", {"network": "gru", "layers": [8]}, "two layers"),
        ("mini", {"network": "rank_rnn", "view": "table"}, "needs a history"),
        ("three_player", {"network": "rank_rnn"}, "needs players=2"),
        ("mini", {"network": "my_networks:Missing"}, "cannot train the network .*Missing"),
        ("mini", {"network": "my_networks:NoValues"}, "must return logits and values"),
        ("mini", {"network": "my_networks:too_narrow"}, "too_narrow: RuntimeError"),
        ("mini", {"network": "lstm"}, "Your own is given as module:name"),
        ("mini", {"network": "my_networks:no_arguments"}, r"as no_arguments\(layout, layers\)"),
        ("mini", {"network": "my_networks:InPlace"}, "its backward pass fails: .*inplace"),
        ("mini", {"forget": True}, "mlp keeps no state, so forget has nothing to wipe"),
        ("mini", {"device": "cuda:99"}, "no device 'cuda:99'; torch finds cpu"),
        ("mini", {"magnet_rate": 0.1}, "needs a magnet"),
    ],
)
def test_what_it_cannot_train_is_refused_before_a_folder_is_made(preset, settings, message):
    with pytest.raises(ValueError, match=message):
        agents.train(preset, "out", trainer="fast_ppo", **settings)
    assert not Path("out").exists()
