import pickle

import numpy as np
import pytest

import war_env
from tests.support import ROOT, same_results
from war_env import agents
from war_env.agents.networks import base
from war_env.agents.networks.network import SHIPPED, Network, load_network, trained

MAKERS = {
    "format 1": lambda **settings: load_network(SHIPPED / "mini", **settings),
    "format 2": lambda **settings: load_network(ROOT / "tests/stored/format_2/agent", **settings),
    "preset": lambda **settings: trained("mini", **settings),
    "trained": trained,
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=list(MAKERS))


@each_kind
def test_sampled_games_depend_on_neither_threads_nor_batches(make):
    seats = [make(temperature=5), "random"]
    whole = war_env.simulate("mini", seats, 300, threads=1)
    assert same_results(war_env.simulate("mini", seats, 300, threads=3), whole)
    alone = [war_env.play_game("mini", seats, index=index).battles for index in range(30)]
    assert alone == whole.battles[:30].tolist()
    assert not same_results(war_env.simulate("mini", [make(), "random"], 300), whole)
    twins = pickle.loads(pickle.dumps(seats))
    assert same_results(war_env.simulate("mini", twins, 300), whole)


@pytest.mark.parametrize("kind", ["format 1", "format 2"])
def test_actions_are_drawn_from_the_softmax_of_the_legal_logits(kind):
    deal = [[2, 4, 1, 3], [2, 3, 4, 1]]  # a war, so that there are more than two to choose from
    games = [war_env.Game("mini", seed, deal) for seed in range(3000)]
    seen, mask = games[0].observe(games[0].player)[None], np.zeros((1, 5), np.int8)
    mask[0, games[0].legal_actions()] = 1
    logits = np.where(mask, MAKERS[kind]()._logits(seen, mask), -np.inf)[0]
    temperature = float(np.ptp(logits[mask[0] == 1]))
    expected = np.exp(logits / temperature) / np.exp(logits / temperature).sum()
    agent = MAKERS[kind](temperature=temperature)
    assert agent.probabilities(seen, mask)[0] == pytest.approx(expected)
    bare = agent.act(seen.repeat(3000, axis=0), mask.repeat(3000, axis=0))
    for actions in ([agent.decide(game) for game in games], bare):
        assert np.bincount(actions, minlength=5) / 3000 == pytest.approx(expected, abs=0.03)


@each_kind
def test_exact_analysis_goes_from_the_best_action_to_any(make):
    cold, hot = (agents.exploitability("mini", make(temperature=t)) for t in (1e-300, 1e300))
    assert cold == pytest.approx(agents.exploitability("mini", make()))
    assert hot == pytest.approx(agents.exploitability("mini", Uniform()))
    assert hot != pytest.approx(cold)


class Uniform:
    def act(self, observations, masks):
        raise AssertionError

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


@each_kind
def test_any_rules_plays_those_with_the_same_fields(make):
    other = war_env.rules("mini", low_wins=True)
    with pytest.raises(ValueError, match=r"any_rules=true|no `trained` agent"):
        war_env.simulate(other, make())
    assert len(war_env.simulate(other, make(any_rules=True), 20)) == 20
    with pytest.raises(ValueError, match=r"differs in player, held|none has its observation"):
        war_env.simulate(war_env.rules("mini", players=4), make(any_rules=True))


def test_settings_are_read_from_a_name():
    other = war_env.rules("mini", low_wins=True)
    expected = war_env.simulate(other, trained("mini", 2.5, True), 50)
    for name in ("trained:preset=mini,", f"{SHIPPED / 'mini'}:"):
        results = war_env.simulate(other, f"{name}temperature=2.5,any_rules=true", 50)
        assert same_results(results, expected)


def test_a_network_with_the_cards_view_plays_all_rules_of_its_shape():
    size = war_env.Batch("classic", 1, view="cards").observation_size
    weights = np.random.default_rng(0).normal(size=(size + 1, 14))
    agent = Network(war_env.rules("classic"), "cards", 0, [weights])
    batch = war_env.Batch("three_cards", 50, view="cards")
    assert np.array_equal(agent.decide(batch), agent.act(*batch.observe()[:2]))
    with pytest.raises(ValueError, match="it has 14 actions, and they have 5"):
        war_env.simulate("mini", agent)


def test_under_other_rules_a_network_sees_their_observation():
    other, agent = war_env.rules("classic", low_wins=True), trained("classic", any_rules=True)
    observations, masks, _ = war_env.Batch(other, 50, stream="evaluation").observe()
    decided = [agent.decide(war_env.Game(other, index=index)) for index in range(50)]
    assert agent.act(observations, masks).tolist() == decided


@pytest.mark.parametrize(
    "settings",
    [{"temperature": t} for t in (-1, "hot", True, np.nan, np.inf, 10**400)] + [{"any_rules": 2}],
)
def test_a_bad_setting_is_refused(settings):
    for make in MAKERS.values():
        with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
            make(**settings)


def test_settings_do_not_reach_the_next_agent_loaded():
    trained("mini", temperature=1, any_rules=True)
    assert (trained("mini").temperature, trained("mini").any_rules) == (0, False)


def test_the_nearest_legal_action_is_the_one_that_the_envs_play():
    ours, theirs = (war_env.Batch("prisoners", 200) for _ in range(2))
    rng, masks = np.random.default_rng(0), ours.observe()[1]
    for _ in range(50):
        actions = rng.integers(masks.shape[1], size=200)
        step = ours.step(base.nearest_legal(masks)[np.arange(200), actions])
        assert np.array_equal(step.observations, theirs.step(actions).observations)
        assert not ours.illegal.any()
        masks = step.masks


def test_a_network_without_masks_votes_for_the_nearest_legal_action():
    logits, masks = np.log([[1.0, 2, 3, 4, 10]]), np.array([[0, 1, 0, 1, 0]])
    assert base.chances(logits, masks, "nearest", 1)[0] == pytest.approx([0, 0.3, 0, 0.7, 0])
    assert base.chances(logits, masks, "masked", 1)[0] == pytest.approx([0, 1 / 3, 0, 2 / 3, 0])
