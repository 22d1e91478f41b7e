"""An export is shown what its model was shown, and makes the same moves, or it is refused."""

import json
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecNormalize
from torch import nn

import war_env
from tests.support import ROOT
from war_env import agents
from war_env.agents.networks.base import nearest_legal
from war_env.agents.networks.exporting import conversion

RULES = war_env.rules(ranks=6, suits=2, max_battles=60)
LOW_WINS = war_env.rules(RULES, low_wins=True)
# Bytes count the battles that are left, and shares divide them by each one's own limit.
LIMITS = [war_env.rules(RULES, at_limit="most_cards", max_battles=n) for n in (20, 270)]
SIZE, ACTIONS = war_env.Batch(RULES, 1).observation_size, RULES.top_rank + 1
SHORT = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}


class SeatZero(gymnasium.Env):
    """PettingZoo's env with its `Dict` space, as one seat meets it."""

    def __init__(self):
        self.env = war_env.env(LOW_WINS, view="open")
        self.observation_space = self.env.observation_space("player_0")
        self.action_space = self.env.action_space("player_0")

    def reset(self, *, seed=None, options=None):
        self.env.reset(seed=seed)
        return self.reset() if self._play_on() else (self.env.observe("player_0"), {})

    def step(self, action):
        self.env.step(action)
        over = self._play_on()
        return self.env.observe("player_0"), 0.0, over, False, {}

    def _play_on(self):
        while not self.env.game.over and self.env.game.player:
            self.env.step(self.env.game.legal_actions()[0])
        return self.env.game.over


def single_env(rules=RULES, **options):
    return gymnasium.make("war/Classic-v0", preset=rules, **options)


def many_envs(rules=RULES, **options):
    return war_env.sb3_vec_env(rules, 8, **options)


def learnt(algorithm, env, policy="MlpPolicy", **settings):
    own = {DQN: {"buffer_size": 64}, A2C: {}}.get(algorithm, SHORT)
    return algorithm(policy, env, seed=0, device="cpu", **own, **settings).learn(64)


def moves_in_its_own_env(model, agent, steps=150):
    """The cards that the env played for the model, and those that the agent would have."""
    env = inner = model.get_env()
    if isinstance(env, VecNormalize):
        env.training, inner = False, env.venv
    seen, state, starts, moves = env.reset(), None, None, []
    for _ in range(steps):
        if isinstance(inner, DummyVecEnv):
            own = inner.envs[0].unwrapped
            game = getattr(own, "env", own).game
            found = [agent.decide(game)]
            masks = np.isin(np.arange(ACTIONS), game.legal_actions())[None]
        else:
            found, masks = agent.decide(inner), inner.action_masks()
        given = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
        actions, state = model.predict(seen, state, starts, deterministic=True, **given)
        moves.append([nearest_legal(masks)[np.arange(len(masks)), actions], found])
        seen, _, starts, _ = env.step(actions)
    return np.concatenate(moves, axis=1)


MODELS = {
    "a2c with other rules, view and history": lambda: learnt(
        A2C, single_env(LOW_WINS, view="open", history=3)
    ),
    "maskable on bytes of two rule sets": lambda: learnt(
        MaskablePPO, many_envs(LIMITS, view="cards", dtype="uint8")
    ),
    "recurrent on a normalized dict": lambda: learnt(
        RecurrentPPO,
        VecNormalize(DummyVecEnv([SeatZero])),
        "MultiInputLstmPolicy",
        policy_kwargs={"lstm_hidden_size": 8},
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_an_export_makes_the_moves_that_its_model_makes_in_its_own_env(kind):
    model = MODELS[kind]()
    rules = LIMITS[0] if "bytes" in kind else LOW_WINS
    expected, found = moves_in_its_own_env(model, agents.export(model, "mine", rules))
    assert len(set(expected)) > 3
    assert found.tolist() == expected.tolist()


def test_a_bare_policy_with_its_normalizer_makes_the_moves_of_its_model():
    env = VecNormalize(many_envs(view="cards", dtype="uint8"))
    model = learnt(DQN, env)
    env.save("statistics")
    normalizer = VecNormalize.load("statistics", many_envs(view="cards", dtype="uint8"))
    agent = agents.export(model.policy, "mine", RULES, "cards", normalizer=normalizer)
    expected, found = moves_in_its_own_env(model, agent)
    assert len(set(expected)) > 3
    assert found.tolist() == expected.tolist()


class Embedding(nn.Module):
    """With the arguments and results of Tianshou's `Net`."""

    def __init__(self, cast=torch.Tensor.long):
        super().__init__()
        size = war_env.Batch(LIMITS, 2, view="cards").observation_size
        self.embed, self.head, self.cast = nn.Embedding(256, 2), nn.Linear(2 * size, ACTIONS), cast

    def forward(self, obs, state=None, info=None):
        return self.head(self.embed(self.cast(obs)).flatten(1)), state


def test_a_module_that_embeds_bytes_and_passes_its_state_through_makes_its_own_moves():
    torch.manual_seed(0)
    module = Embedding()
    agent = agents.export(module, "mine", LIMITS, "cards", dtype="uint8")
    batch = war_env.Batch(LIMITS, 32, view="cards", dtype="uint8")
    seen, masks, _ = batch.observe()
    for _ in range(30):
        logits = module(torch.tensor(seen))[0].detach().numpy()
        actions = np.where(masks, logits, -np.inf).argmax(axis=1)
        assert agent.decide(batch).tolist() == agent.act(seen, masks).tolist() == actions.tolist()
        seen, masks, *_ = batch.step(actions)
    with pytest.raises(ValueError, match="dtype='uint8', and these are float32"):
        agent.act(*war_env.Batch(LIMITS, 2, view="cards").observe()[:2])


def test_a_network_of_shares_refuses_bytes():
    agent = agents.load("trained:preset=mini")
    observations, masks, _ = war_env.Batch("mini", 2).observe()
    with pytest.raises(ValueError, match="dtype='float32', and these are uint8"):
        agent.act(observations.astype(np.uint8), masks)


@pytest.fixture
def understood(monkeypatch):
    """What an export would show a model, without the seconds that its conversion takes."""

    def stop(_network, shown):
        raise StopIteration(shown)

    def shown_to(model, *arguments, **keywords):
        with pytest.raises(StopIteration) as caught:
            agents.export(model, "mine", *arguments, **keywords)
        return caught.value.value

    monkeypatch.setattr(conversion, "step_of", stop)
    return shown_to


def test_all_rule_sets_of_the_env_are_kept_whichever_are_named(understood):
    model = learnt(PPO, many_envs([RULES, LOW_WINS], view="cards"))
    assert understood(model).rule_sets == [RULES, LOW_WINS]
    assert understood(model, LOW_WINS, "cards").rule_sets == [LOW_WINS, RULES]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"rules": RULES}, "its env plays peace .*, not mini"),
        ({"rules": [LOW_WINS, RULES]}, "its env plays"),
        ({"rules": LOW_WINS, "view": "counting"}, "its env has view='open'"),
        ({"history": 2}, "its env has history=0"),
        ({"dtype": "uint8"}, "its env has dtype='float32'"),
        ({"normalizer": "statistics.pkl"}, "must be a VecNormalize"),
    ],
)
def test_what_differs_from_the_models_env_is_refused(given, cause):
    model = PPO("MlpPolicy", many_envs(LOW_WINS, view="open"), **SHORT)
    with pytest.raises(ValueError, match=cause):
        agents.export(model, "mine", **given)
    assert not Path("mine").exists()


def reloaded(model, env=None, **options):
    model.save("saved")
    return type(model).load("saved", env, **options)


def test_a_model_without_its_env_needs_its_rules_and_any_other_view(understood):
    model = reloaded(learnt(PPO, many_envs(view="open")))
    with pytest.raises(ValueError, match="no env to tell its rules"):
        agents.export(model, "mine")
    with pytest.raises(ValueError, match="pass view='open'"):
        agents.export(model, "mine", RULES)
    assert understood(model, RULES, "open").normalizer is None


def test_a_model_whose_env_cannot_be_read_needs_its_view_named(understood):
    class Hiding(gymnasium.Env):
        def __init__(self, game):
            self.observation_space, self.action_space = game.observation_space, game.action_space

    model = PPO("MlpPolicy", Hiding(single_env(view="open")), **SHORT)
    with pytest.raises(ValueError, match="pass the rules and view"):
        agents.export(model, "mine", RULES)
    assert understood(model, RULES, "open").layouts[0].view == "open"


def test_the_view_of_a_model_without_its_env_is_checked_through_its_normalizer():
    model = reloaded(learnt(PPO, env := VecNormalize(many_envs(view="open"))))
    with pytest.raises(ValueError, match="pass view='open'"):
        agents.export(model, "mine", RULES, normalizer=env)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_that_has_lost_its_statistics_asks_for_them(algorithm):
    model = learnt(algorithm, VecNormalize(many_envs()))
    (started := VecNormalize(many_envs())).reset()
    for lost in (
        model.policy,
        reloaded(model),
        reloaded(model, many_envs()),
        reloaded(model, VecNormalize(many_envs())),
        reloaded(model, VecNormalize(many_envs(), norm_obs=False)),
        reloaded(model, started, force_reset=False),
    ):
        with pytest.raises(ValueError, match="pass normalizer="):
            agents.export(lost, "mine", RULES)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_statistics_that_are_known_or_given_are_used(algorithm, understood):
    model = learnt(algorithm, env := VecNormalize(many_envs()))
    env.save("statistics")
    again = VecNormalize.load("statistics", many_envs())
    env.step(np.ones(8, int))
    assert understood(model).normalizer is env
    assert understood(reloaded(model, again)).normalizer is again
    assert understood(reloaded(model, VecNormalize(many_envs())), normalizer=env).normalizer is env


def test_a_model_whose_rewards_alone_were_normalized_needs_no_statistics(understood):
    model = learnt(PPO, VecNormalize(many_envs(), norm_obs=False))
    assert understood(reloaded(model), RULES).normalizer is None
    assert understood(reloaded(model, many_envs()), normalizer=None).normalizer is None
    assert not understood(model).normalizer.norm_obs


def test_a_normalizer_that_the_last_observations_contradict_is_refused():
    normalized, plain = learnt(PPO, env := VecNormalize(many_envs())), learnt(PPO, many_envs())
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        agents.export(normalized, "mine", RULES, normalizer=None)
    with pytest.raises(ValueError, match="not normalized"):
        agents.export(plain, "mine", RULES, normalizer=env)


def test_the_check_compares_with_what_the_model_is_really_handed():
    class Mirroring(VecNormalize):
        def normalize_obs(self, obs):
            return -super().normalize_obs(obs)

    with pytest.raises(ValueError, match=r"predict\(\) does not follow"):
        agents.export(learnt(PPO, env := Mirroring(many_envs())), "mine", RULES, normalizer=env)


class Scaling(VecEnvWrapper):
    def __init__(self, venv, factor):
        super().__init__(venv)
        self.factor = factor

    def reset(self):
        return self.venv.reset() * self.factor

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations * self.factor, *rest


def test_a_wrapper_is_refused_if_it_changes_observations_or_actions(understood):
    assert understood(learnt(PPO, VecNormalize(Scaling(many_envs(), 1)))).rule_sets == [RULES]
    wrappers = gymnasium.wrappers
    for env in (
        Scaling(many_envs(), 0.5),
        wrappers.TransformObservation(single_env(), lambda seen: 1 - seen, None),
        wrappers.TransformAction(single_env(), lambda action: RULES.top_rank - action, None),
    ):
        with pytest.raises(ValueError, match="wrapper"):
            agents.export(learnt(PPO, env), "mine", RULES)


class Capping(gymnasium.Wrapper):
    def __init__(self, env, highest):
        super().__init__(env)
        self.highest = highest

    def step(self, action):
        return self.env.step(min(action, self.highest))


class CappingMany(Scaling):
    def __init__(self, venv, highest):
        super().__init__(venv, 1)
        self.highest = highest

    def step_async(self, actions):
        self.venv.step_async(np.minimum(actions, self.highest))


@pytest.mark.parametrize(("wrap", "make"), [(Capping, single_env), (CappingMany, many_envs)])
def test_a_plain_wrapper_is_refused_only_if_it_changes_an_action(wrap, make, understood):
    changing = learnt(PPO, wrap(make(), RULES.top_rank - 1))
    for said in ({}, {"normalizer": None}):
        with pytest.raises(ValueError, match="a wrapper changes its actions"):
            agents.export(changing, "mine", **said)

    exported, twin = (learnt(PPO, wrap(make(), RULES.top_rank)) for _ in range(2))
    assert understood(exported).rule_sets == [RULES]
    actions = np.ones(twin.n_envs, int)
    assert np.array_equal(exported.get_env().step(actions)[0], twin.get_env().step(actions)[0])

    not_reset = reloaded(twin, wrap(make(), RULES.top_rank))
    with pytest.raises(ValueError, match="may change observations or actions"):
        agents.export(not_reset, "mine")


def test_a_wrapper_in_a_worker_process_is_asked_about(understood):
    with closing(SubprocVecEnv([single_env])) as env:
        assert understood(learnt(PPO, env)).rule_sets == [RULES]
    with closing(SubprocVecEnv([lambda: Capping(single_env(), 1)])) as env:
        with pytest.raises(ValueError, match="in its worker processes"):
            agents.export(model := learnt(PPO, env), "mine")
        assert understood(model, normalizer=None).rule_sets == [RULES]


class Masking(nn.Linear):
    def __init__(self, bar):
        super().__init__(SIZE, ACTIONS)
        self.bar = bar

    def forward(self, x, masks):
        return self.bar(super().forward(x), masks)


class Barring(Masking):
    def forward(self, x, illegal_mask):
        return super().forward(x, illegal_mask)


class Terse(Masking):
    def forward(self, x, m):
        return super().forward(x, m)


def fill(logits, barred):
    return logits.masked_fill(barred, -torch.inf)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (Barring(fill), "takes illegal_mask"),
        (Terse(fill), "takes m,"),
        (Masking(fill), "bars the actions at which masks is true"),
        (Masking(lambda logits, barred: logits - 50 * barred), "bars the actions"),
        (Masking(lambda logits, barred: logits * (1 - barred)), "bars the actions"),
        (Masking(lambda logits, masks: logits + (masks + masks)), "depend on the types"),
    ],
)
def test_a_module_that_reads_masks_another_way_is_refused(module, cause):
    with pytest.raises(ValueError, match=cause):
        agents.export(module, "mine", RULES)


@pytest.mark.parametrize("cast", [torch.Tensor.long, nn.Identity()])
def test_a_module_that_embeds_its_observations_is_asked_for_their_dtype(cast):
    with pytest.raises(ValueError, match="pass dtype='uint8' if it learnt on bytes"):
        agents.export(Embedding(cast), "mine", LIMITS, "cards")


def test_a_stored_export_for_bytes_and_two_rule_sets_plays_as_it_did():
    folder = ROOT / "tests" / "stored" / "agent_format_4"
    assert json.loads((folder / "agent.json").read_text())["format"] == 4
    agent = agents.load(folder)
    assert (agent.dtype, agent.also_rules) == ("uint8", (war_env.rules("mini", low_wins=True),))
    results = war_env.simulate("mini", [agent, "random"], 200)
    assert (results.payoffs[:, 0].sum(), results.battles.sum()) == (-25, 1319)
