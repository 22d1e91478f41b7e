"""Exports take seconds, so each model is exported once."""

import copy
import json
import pickle
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import war_env
from tests.support import same_results
from war_env import agents
from war_env.agents.networks.base import nearest_legal

RULES = war_env.rules("prisoners", players=2, ranks=6, suits=2)
SIZE, ACTIONS = war_env.Batch(RULES, 1).observation_size, RULES.top_rank + 1
GAMES, STEPS = 100, 100


class Attending(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 32)
        self.embed, self.convolve = nn.Linear(SIZE, 40), nn.Conv1d(4, 4, 3)
        self.attend = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, observations):
        tokens = self.convolve(self.embed(observations).reshape(-1, 4, 10))
        return self.attend(tokens).flatten(1)


class Critical(nn.Module):
    """Arithmetic on masks, layers that differ in training, and a value beside a distribution."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(SIZE, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Dropout())
        self.actor, self.critic = nn.Linear(16, ACTIONS), nn.Linear(16, 1)

    def forward(self, x, action_mask, action=None):
        hidden = self.body(x)
        logits = self.actor(hidden) - 1e9 * (1 - action_mask)
        return torch.distributions.Categorical(logits=logits), self.critic(hidden)


class Remembering(nn.Module):
    """Terse arguments, and a learnt first state whose tensors have rows on different axes."""

    def __init__(self):
        super().__init__()
        self.cell, self.gru = nn.GRUCell(SIZE, 8), nn.GRU(8, ACTIONS, 2)
        self.start = nn.Parameter(torch.randn(8))

    def initial_state(self, rows):
        return {"cell": self.start.expand(rows, 8), "gru": torch.zeros(2, rows, ACTIONS)}

    def forward(self, x, legal, s):
        cell = self.cell(4 * x, s["cell"])
        output, gru = self.gru(4 * cell[None], s["gru"])
        return output[0].masked_fill(~legal, -torch.inf), {"cell": cell, "gru": gru}


def learnt(algorithm, policy="MlpPolicy", wrap=lambda env: env, **settings):
    env = wrap(war_env.sb3_vec_env(RULES, 8))
    return algorithm(policy, env, seed=0, device="cpu", **settings).learn(128)


SHORT = {"n_steps": 16, "batch_size": 64, "n_epochs": 1}
MODELS = {
    "ppo": lambda: learnt(PPO, wrap=VecNormalize, **SHORT),
    "maskable": lambda: learnt(
        MaskablePPO, policy_kwargs={"features_extractor_class": Attending}, **SHORT
    ),
    "dqn": lambda: learnt(DQN, buffer_size=256),
    "a2c": lambda: learnt(A2C, policy_kwargs={"share_features_extractor": False}),
    "recurrent": lambda: learnt(
        RecurrentPPO, "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 16}, **SHORT
    ),
    "module": Critical,
    "recurrent_module": Remembering,
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def export(kind):
        torch.manual_seed(0)
        model, folder = MODELS[kind](), tmp_path_factory.mktemp(kind)
        agents.export(model, folder, RULES)
        return model, folder

    return export


@torch.no_grad()
def source_actions(model, observations, masks, state, starts):
    """By the model's own means, and its next state."""
    if isinstance(model, Critical):
        given = torch.tensor(observations), torch.tensor(masks).float()
        return copy.deepcopy(model).eval()(*given)[0].logits.argmax(1).numpy(), None
    if isinstance(model, Remembering):
        first, starts = model.initial_state(GAMES), torch.tensor(starts)[:, None]
        state = {key: torch.where(starts, first[key], (state or first)[key]) for key in first}
        logits, state = model(torch.tensor(observations), torch.tensor(masks == 1), state)
        return logits.argmax(1).numpy(), state
    if normaliser := model.get_vec_normalize_env():
        observations = normaliser.normalize_obs(observations)
    given = {"action_masks": masks == 1} if isinstance(model, MaskablePPO) else {}
    actions, state = model.predict(observations, state, starts, deterministic=True, **given)
    return nearest_legal(masks)[np.arange(GAMES), actions], state


@pytest.mark.parametrize("kind", MODELS)
def test_an_export_picks_the_actions_of_its_source(exported, kind):
    model, folder = exported(kind)
    agent, batch = agents.load(folder), war_env.Batch(RULES, GAMES, opponent="random")
    (observations, masks, _), rng = batch.observe(), np.random.default_rng(0)
    state, starts, picks = None, np.ones(GAMES, bool), []
    for _ in range(STEPS):
        expected, state = source_actions(model, observations, masks, state, starts)
        picks.append([expected, agent.act(observations, masks, np.arange(GAMES))])
        actions = [rng.choice(np.flatnonzero(mask)) for mask in masks]
        observations, masks, _, _, terminated, truncated = batch.step(actions)
        starts = terminated | truncated
        agent.forget(np.flatnonzero(starts))
    expected, found = np.concatenate(picks, axis=1)
    assert len(set(expected)) > 3
    assert (expected != found).sum() <= 2  # ties in rounding
    assert agent.stateful == kind.startswith("recurrent")


@pytest.mark.parametrize("kind", ["dqn", "recurrent"])
def test_it_plays_the_games_that_its_source_plays_in_the_env(exported, kind):
    model, folder = exported(kind)
    env = gymnasium.make("war/Classic-v0", preset=RULES, seat=0, stream="evaluation").unwrapped
    lengths = []
    for index in range(8):
        (observation, _), state, over = env.reset(seed=None if index else 0), None, False
        while not over:
            action, state = model.predict(observation, state, deterministic=True)
            observation, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
        lengths.append(env.game.battles)
    assert war_env.simulate(RULES, [folder, "random"], 8).battles.tolist() == lengths


@pytest.mark.parametrize("kind", ["maskable", "recurrent", "recurrent_module"])
def test_games_depend_on_neither_threads_nor_batches(exported, kind):
    seats = [agents.load(exported(kind)[1]), "random"]
    whole = war_env.simulate(RULES, seats, 150, threads=1)
    assert same_results(war_env.simulate(RULES, seats, 150, threads=3), whole)
    alone = [war_env.play_game(RULES, seats, index=index).battles for index in range(10)]
    assert alone == whole.battles[:10].tolist()
    assert not seats[0]._memories


@pytest.mark.parametrize("kind", ["ppo", "maskable"])
def test_a_row_has_the_same_bits_wherever_it_stands(exported, kind):
    session = agents.load(exported(kind)[1]).session
    observations, masks, _ = war_env.Batch(RULES, 150).observe()
    alone = [session.run(observations[[row]], masks[[row]])[0][0] for row in range(150)]
    assert np.array_equal(alone, session.run(observations, masks)[0])


def test_a_pickled_env_goes_on_with_its_opponents_state(exported):
    batch = war_env.Batch(RULES, 32, opponent=exported("recurrent_module")[1])

    def play(batch):
        return [batch.step(batch.observe()[1].argmax(axis=1)).observations for _ in range(20)]

    play(batch)
    twin = pickle.loads(pickle.dumps(batch))
    assert np.array_equal(play(twin), play(batch))


def test_asking_a_recurrent_agent_twice_changes_nothing(exported):
    folder = exported("recurrent_module")[1]
    agent = agents.load(folder)
    for index in range(5):
        game = war_env.Game(RULES, index=index)
        while not game.over:
            agent.decide(game)
            game.apply(agent.decide(game))
        assert game.piles == war_env.play_game(RULES, folder, index=index).piles
    with pytest.raises(ValueError, match="episodes"):
        agent.act(*war_env.Batch(RULES, 2).observe()[:2])


def test_the_model_is_left_as_it_was_and_the_file_names_no_path(exported):
    model, folder = exported("module")
    assert model.training
    assert sorted(path.name for path in folder.iterdir()) == ["agent.json", "network.onnx"]
    assert Path(__file__).name.encode() not in (folder / "network.onnx").read_bytes()
    assert exported("maskable")[0].learn(128).num_timesteps == 128


def test_only_an_export_of_the_same_kind_is_replaced(exported):
    first = agents.export(nn.Linear(SIZE, ACTIONS), "mine", RULES).graph
    second = agents.export(
        torch.compile(nn.Linear(SIZE, ACTIONS), backend="eager"), "mine", RULES
    ).graph
    with pytest.raises(ValueError, match="holds another kind of agent"):
        agents.export(nn.Linear(SIZE, ACTIONS), "mine", RULES, "open")
    assert first != second == agents.load("mine").graph
    assert json.loads(Path("mine/agent.json").read_text())["view"] == "counting"


class Doing(nn.Linear):
    def __init__(self, then):
        super().__init__(SIZE, ACTIONS)
        self.then = then

    def forward(self, observations):
        return self.then(super().forward(observations))


class Stateless(nn.Module):
    def forward(self, observations, hidden):
        return observations, hidden


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (object(), "must be one of Stable-Baselines3"),
        (nn.Module(), "has no forward"),
        (nn.Linear(SIZE + 1, ACTIONS), f"fails on observations of {SIZE} numbers"),
        (nn.Linear(SIZE, ACTIONS + 1), "wrong shape"),
        (Stateless(), "needs initial_state"),
        (Doing(lambda logits: logits if logits.sum() > 0 else -logits), "branches on the values"),
        (Doing(lambda logits: logits + torch.rand_like(logits)), "random"),
        (Doing(lambda logits: logits - logits.mean(dim=0)), "other rows"),
        (Doing(lambda logits: logits * np.random.default_rng().normal()), "other logits"),
    ],
)
def test_a_model_that_cannot_be_exported_is_refused_with_the_cause(model, cause, capfd):
    with pytest.raises(ValueError, match=f"cannot export.*{cause}"):
        agents.export(model, "mine", RULES)
    assert not Path("mine").exists()
    assert capfd.readouterr() == ("", "")


def test_an_sb3_model_needs_its_own_observation_and_its_statistics(exported):
    model = exported("ppo")[0]
    with pytest.raises(ValueError, match="those that it was trained with"):
        agents.export(model, "mine", RULES, "table")
    model.save("saved")
    for env in (None, war_env.sb3_vec_env(RULES, 8)):
        with pytest.raises(ValueError, match="VecNormalize"):
            agents.export(PPO.load("saved", env), "mine", RULES)


@pytest.mark.parametrize("kind", ["ppo", "maskable", "dqn", "a2c", "recurrent"])
def test_a_saved_model_is_answered_with_the_lines_that_export_it(exported, kind, monkeypatch):
    model, calls = exported(kind)[0], []
    model.save("saved")
    with monkeypatch.context() as patched, pytest.raises(ValueError, match="not opened") as caught:
        patched.setattr("cloudpickle.loads", calls.append)
        agents.load("saved.zip")
    assert not calls
    monkeypatch.setattr(agents, "export", lambda *arguments: calls.append(arguments))
    names = {}
    for line in str(caught.value).splitlines()[1:]:
        exec(line.strip(), names)
    ((loaded, folder, _),) = calls
    assert (type(loaded), folder) == (type(model), "saved")


def test_a_list_of_rule_sets_is_taken_as_the_envs_take_it():
    rule_sets = ["mini", war_env.rules("mini", low_wins=True)]
    model = torch.nn.Linear(war_env.Batch(rule_sets, 2, view="cards").observation_size, 5)
    agent = agents.export(model, "both", rule_sets, "cards")
    assert (agent.rules, *agent.also_rules) == (war_env.rules("mini"), rule_sets[1])
    with pytest.raises(ValueError, match="one shape"):
        agents.export(model, "other", ["mini", "classic"], "cards")
