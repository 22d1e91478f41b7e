import pytest
import torch

import war_env
from war_env import agents
from war_env.agents.learners import convolutional, fitting, recurrent, train
from war_env.agents.training.aligned import Actor, FeatureExtractor
from war_env.agents.training.config import Training
from war_env.observation import layout

TINY = {"steps": 600, "n_envs": 8}


def fitted(seed, **settings):
    training = Training.parse(train.DEFAULTS | settings)
    env = war_env.sb3_vec_env("mini", training.n_envs, view="cards", reward="cards")
    curve, extractor = [], FeatureExtractor(layout(env.rules, "cards"))
    teacher = agents.load(training.teacher) if training.imitate else None
    actor = fitting.fit(env, extractor, training, teacher, seed, lambda *point: curve.append(point))
    return torch.nn.utils.parameters_to_vector(actor.parameters()), curve


def test_a_seed_gives_the_same_weights_and_never_overdraws_its_steps():
    (first, curve), (again, _), (other, _) = (fitted(seed, **TINY) for seed in (0, 0, 2**40))
    assert first.equal(again) and not first.equal(other)
    assert [steps for steps, _ in curve] == [512]


@pytest.mark.parametrize(
    "stage", [{"steps": 32_768}, {"steps": 0, "imitate": 32_768, "teacher": "counter"}]
)
def test_it_learns(stage):
    _, curve = fitted(0, n_envs=128, n_steps=16, batch_size=256, learning_rate=0.01, **stage)
    assert curve[-1][1] > 0.08  # chance gives 0, within about 0.02


def test_the_convolutional_one_trains_on_several_rule_sets_and_plays_another(tmp_path):
    told, rule_sets = [], ["mini", war_env.rules("mini", low_wins=True)]
    folder, curve = convolutional(rule_sets, 0, tmp_path / "a", TINY, told.append)
    assert told == curve
    assert [(point["steps"], point["against"]) for point in curve] == [
        (0, "random"),
        (512, "random"),
    ]
    assert len(war_env.simulate(war_env.rules("mini", face_down=0), [folder, "random"], 8)) == 8


@pytest.mark.parametrize(
    ("trainer", "rules", "settings", "cause"),
    [
        (convolutional, "three_player", {}, "players=2"),
        (convolutional, "bettelmann", {}, "winnings=bottom"),
        (convolutional, [], {}, "empty"),
        (convolutional, "classic", {"view": "table"}, "shows no piles"),
        (convolutional, "classic", {"pool_size": 5}, "pool_size"),
        (convolutional, "classic", {"imitate": 5}, "16,384"),
        (convolutional, "classic", {"imitate": 1e5, "teacher": "random"}, "to teach"),
        (convolutional, "classic", {"layers": [8, 8]}, "one width"),
        (convolutional, "classic", {"steps": 100}, "16,384"),
        (convolutional, "classic", {"gamma": 2}, "gamma"),
        (convolutional, "classic", {"opponent": "nobody"}, "nobody"),
        (recurrent, "classic", {"history": 0}, "at least 1"),
        (recurrent, "secret", {}, "secret_order"),
    ],
)
def test_what_it_cannot_learn_is_refused(trainer, rules, settings, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        trainer(rules, 0, tmp_path / "agent", settings)
    assert not (tmp_path / "agent").exists()


def test_an_untrained_network_draws_evenly_as_the_start_of_its_curve_assumes():
    extractor = FeatureExtractor(layout(war_env.rules("classic"), "cards"))
    assert not Actor(extractor, 8)(torch.rand(5, extractor.size)).any()
