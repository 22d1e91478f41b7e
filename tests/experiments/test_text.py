"""Users' text stays text, in a terminal and in a picture."""

import pytest

from war_env.checks import printable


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
