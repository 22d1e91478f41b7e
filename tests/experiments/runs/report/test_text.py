"""Users' text stays text, in a terminal and in a picture."""

import warnings

import matplotlib
import pytest

from war_env.experiments.evaluation.tables import Table, print_blocks
from war_env.experiments.runs.report.plots import learning_curve_png
from war_env.support.checks import printable


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("a\x1b[2Jb\x07", r"a\x1b[2Jb\x07"),
        ("\x9b31m\rx", r"\x9b31m\rx"),
        ("x\u202egnp.exe", r"x\u202egnp.exe"),
        ("caf\udce9", r"caf\udce9"),
        ("one\r\ntwo\tthree", "one\ntwo three"),
        ("戦争 café ♠ C:\\deals", "戦争 café ♠ C:\\deals"),
    ],
)
def test_control_codes_are_spelt_out(text, safe):
    assert printable(text) == safe == printable(safe)


def test_no_escape_code_of_a_users_reaches_a_table(capsys):
    print_blocks(Table("\x1b]0;title\x07", ["\x1b[31m"], [["a\x1b[2J\nb"]]))
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert r"a\x1b[2J b" in shown


def test_a_table_as_a_string_has_no_colours_in_a_notebook(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = Table("title", ["agent"], [["random"]]).to_text()
    assert "random" in text
    assert "\x1b" not in text


def plot(opponent):
    curve = [{"steps": steps, "wins": 5, "games": 10} for steps in (1, 2)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return learning_curve_png(curve, opponent), [str(warning.message) for warning in caught]


def test_the_users_matplotlib_settings_change_no_plot():
    usual = plot("a_b $1 \x1b")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 40}):
        assert plot("a_b $1 \x1b") == usual
        assert matplotlib.rcParams["text.usetex"]
    assert not usual[1]


def test_characters_come_from_any_font_that_has_them():
    # matplotlib's STIX fonts have these two, and its usual font has neither.
    (first, said), (second, _) = plot("\u23b0"), plot("\u23b1")
    assert first != second
    assert not said


def test_characters_that_no_font_has_give_one_warning():
    (said,) = plot("\U0010fff0\U0010fff1\U0010fff2")[1]
    assert "no installed font has" in said
