import pytest
from typer.testing import CliRunner

import war_env
from war_env.experiments.cli import app
from war_env.experiments.evaluation.measures.comparison import default_agents
from war_env.support.checks import WarWarning


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--preset", "classic", "--deal", "2 3 4 5 6 7 8 / 9 10 J Q K A"],
            "this deal of 13 cards",
        ),
        (["--preset", "classic"], "13 ranks x 4 suits would need .* `war exploit`"),
        (["counter", "--ranks", "4", "--suits", "4"], "would need .* `war exploit`"),
        (["--deal", "A K 2 / Q 5"], "add --preset classic"),
    ],
)
def test_a_refusal_names_what_is_too_large(arguments, message):
    with pytest.raises(ValueError, match=message):
        solve(*arguments)


def test_a_deck_that_leaves_a_card_out_says_so():
    with pytest.warns(WarWarning, match="leaves out 1"):
        assert solve("random", "--ranks", "3", "--suits", "1").exit_code == 0


@pytest.mark.filterwarnings("error::war_env.support.checks.WarWarning")
def test_a_deck_whose_last_card_is_dealt_is_solved_whole_and_without_a_warning():
    deck = ["--ranks", "3", "--suits", "1", "--jokers", "2", "--leftovers", "dealt"]
    assert "60 deals" in solve("random", *deck).output


@pytest.mark.parametrize(
    ("agent", "rules", "instead"),
    [
        ("exact", war_env.rules("mini", secret_order=True), "hides information"),
        ("exact", war_env.rules("mini", at_limit="most_cards"), "use at_limit='cut'"),
        ("trained", war_env.rules("secret", face_down=2), "war train"),
    ],
)
def test_an_agent_that_cannot_play_the_rules_says_what_to_use(agent, rules, instead):
    with pytest.raises(ValueError, match=instead):
        war_env.simulate(rules, agent)


@pytest.mark.parametrize("preset", ["secret", "pyanitsa"])
def test_a_comparison_leaves_trained_out_where_none_is_shipped(preset):
    assert "trained" in default_agents(war_env.rules(preset))
    assert "trained" not in default_agents(war_env.rules(preset, face_down=2))
