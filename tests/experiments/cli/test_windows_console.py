"""Keys and wiping in a console of Windows. `.ci/windows` runs these under Wine."""

import subprocess
import sys
import types
from pathlib import Path

import pytest

from war_env.experiments.cli import keyboard

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs a console of Windows")

CONSOLE = """
import ctypes, msvcrt, os, pathlib, struct, sys
from war_env.experiments.cli import keyboard, terminal

kernel32, number = ctypes.windll.kernel32, ctypes.c_ulong()
sys.stdin = open(os.open("CONIN$", os.O_RDWR))
sys.stdout = open(os.open("CONOUT$", os.O_RDWR), "w")
keys, screen = (ctypes.c_void_p(msvcrt.get_osfhandle(f.fileno())) for f in (sys.stdin, sys.stdout))
kernel32.SetStdHandle(-11, screen)
answer = pathlib.Path("answer").write_text

def press(code, scan_code, character="\\0", flags=0):
    event = struct.pack("HiHHHHI", 1, True, 1, code, scan_code, ord(character), flags)
    kernel32.WriteConsoleInputW(keys, event, 1, ctypes.byref(number))
"""


def in_a_console(code):
    command, hidden = [sys.executable, "-c", CONSOLE + code], subprocess.CREATE_NO_WINDOW
    done = subprocess.run(command, creationflags=hidden, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path("answer").read_text()


@pytest.mark.parametrize("special", ["\xe0K", "\xe0H", "\x00K", "\x00A"], ids=ascii)
def test_an_arrow_or_function_key_on_windows_is_no_card(special, monkeypatch):
    typed = iter(special + "k")
    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(getwch=typed.__next__))
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(isatty=lambda: True))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        keys = [keyboard.read_key(), keyboard.read_key()]
    assert keys == ["\x1b", "k"]


@windows_only
def test_the_left_arrow_of_a_real_console_is_no_king():
    code = """
press(0x25, 0x4B, flags=0x100)
press(0x36, 0x07, "6")
answer(keyboard.read_key() + keyboard.read_key())
"""
    assert in_a_console(code) == "\x1b6"


@windows_only
def test_a_console_that_prints_codes_as_text_is_made_to_obey_them():
    code = """
kernel32.SetConsoleMode(screen, 3)
terminal.wipe()
kernel32.GetConsoleMode(screen, ctypes.byref(number))
answer(str(number.value))
"""
    virtual_terminal_processing = 4
    assert int(in_a_console(code)) & virtual_terminal_processing
