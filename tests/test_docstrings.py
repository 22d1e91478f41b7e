"""What `help()` shows of the public names: it is complete, and its examples run."""

import doctest
import importlib
import inspect
import re
import runpy

import pytest

import war_env
from tests.support import ROOT

# The modules that docs/api.md lists, of which the site makes its reference.
MODULES = runpy.run_path(str(ROOT / "docs" / "site" / "build.py"))["public_modules"]()


def public_things():
    things = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if callable(thing) and things.setdefault(name, thing) is not thing:
                things[f"{module.__name__}.{name}"] = thing
    return things


def members(thing):
    """The methods and properties that a class defines itself."""
    own = vars(thing) if inspect.isclass(thing) else {}
    return {
        f"{thing.__name__}.{name}": getattr(thing, name)
        for name, member in own.items()
        if not name.startswith("_") and hasattr(member, "__get__") and name not in fields(thing)
    }


def fields(kind):
    return getattr(kind, "_fields", ())


THINGS = public_things()
MEMBERS = {name: member for thing in THINGS.values() for name, member in members(thing).items()}
EVERYTHING = THINGS | MEMBERS


def faults(thing, needs_example):
    text = thing.__doc__ or ""  # not an inherited one, which knows nothing of War
    if not text.strip():
        return ["no docstring"]
    is_protocol = getattr(thing, "_is_protocol", False)
    arguments = inspect.signature(thing).parameters if callable(thing) and not is_protocol else ()
    found = [
        f"no word of {name}"
        for name in arguments
        if name != "self" and name[0] != "_" and not re.search(rf"\b{name}\b", text)
    ]
    found += ["no example"] * (needs_example and ">>>" not in text)
    return found + ["points to docs/, which a wheel lacks"] * ("docs/" in text)


@pytest.mark.parametrize("name", THINGS)
def test_a_public_name_and_its_members_explain_themselves(name):
    assert not faults(THINGS[name], needs_example=True)
    for member, thing in members(THINGS[name]).items():
        assert not faults(thing, needs_example=False), member


def test_all_kinds_of_name_are_looked_at():
    assert {"Game.apply", "Results.payoffs", "solve", "WarEnv", "compare"} <= EVERYTHING.keys()


def test_a_thin_docstring_is_noticed():
    def deal(seed, cards):
        """Takes a seed; see docs/api.md."""

    assert len(faults(deal, needs_example=True)) == 3
    assert faults(lambda: None, needs_example=False) == ["no docstring"]


@pytest.mark.parametrize("name", [n for n, t in EVERYTHING.items() if ">>>" in (t.__doc__ or "")])
def test_the_example_runs(name):
    text = inspect.cleandoc(EVERYTHING[name].__doc__)
    example = doctest.DocTestParser().get_doctest(text, {"war_env": war_env}, name, None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert not result.failed, "".join(report)
