from pathlib import Path

import pytest

from war_env.experiments.benchmarks.against import Copy, contest_of, take_turns
from war_env.experiments.benchmarks.timing import Figure

MAIN = """
import json, sys
with open({log!r}, "a") as log:
    print({name!r}, file=log)
figure = dict(what=sys.argv[2], value={value}, unit=" s", at_least=None, under=9, detail="")
print(json.dumps([figure]))
"""


def installed(name, value, groups, version="9"):
    """A stand-in for a copy of war-env, which always measures `value`."""
    benchmarks = Path(name, "war_env", "experiments", "benchmarks.py")
    benchmarks.parent.mkdir(parents=True)
    benchmarks.write_text(f"GROUPS = {groups}")
    benchmarks.with_name("__init__.py").touch()
    Path(name, "war_env", "__init__.py").write_text(f"__version__ = {version!r}")
    main = MAIN.format(log=str(Path("turns").absolute()), name=name, value=value)
    Path(name, "war_env", "__main__.py").write_text(main)
    return Copy.at(Path(name))


def test_two_copies_take_turns_and_each_runs_its_own_code():
    new, old = installed("new", 4, ["both", "added"]), installed("old", 2, ["both"])
    (both,) = take_turns("both", new, old, 2, None)
    assert (both.ours, both.theirs, both.ratio, both.worse) == (4, 2, 0.5, True)
    assert Path("turns").read_text().split() == ["new", "old", "old", "new"]
    (added,) = take_turns("added", new, old, 1, None)
    assert (added.ours, added.theirs, added.worse) == (4, None, None)


@pytest.mark.parametrize(("version", "target", "met"), [("0.1.0", 2, True), ("9", None, None)])
def test_a_gain_is_a_target_only_against_its_release(version, target, met):
    row = "search v random, one core"
    new, old = installed("new", 1, [row]), installed("old", 3, [row], version)
    (contest,) = take_turns(row, new, old, 1, None)
    assert (contest.ratio, contest.at_least, contest.met) == (3, target, met)


@pytest.mark.parametrize(
    ("unit", "target", "ratio"),
    [("x", {"at_least": 1}, 2), ("x", {"under": 1}, 0.5), ("M battles/s", {}, 2), (" s", {}, 0.5)],
)
def test_a_ratio_over_one_is_always_better(unit, target, ratio):
    ours, theirs = ([Figure("speed", value, unit, **target)] for value in (6, 3))
    assert contest_of(ours, theirs).ratio == ratio


def test_a_folder_without_an_installed_copy_is_refused():
    with pytest.raises(ValueError, match="holds no installed war-env"):
        Copy.at(Path())
