import pytest
from typer.testing import CliRunner

from war_env.experiments.cli import app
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
        (["--preset", "classic"], "13 ranks x 4 suits"),
        (["--deal", "A K 2 / Q 5"], "add --preset classic"),
    ],
)
def test_a_refusal_names_what_is_too_large(arguments, message):
    with pytest.raises(ValueError, match=message):
        solve(*arguments)


def test_a_deck_that_leaves_a_card_out_says_so():
    with pytest.warns(WarWarning, match="leaves out 1"):
        assert solve("random", "--ranks", "3", "--suits", "1").exit_code == 0
