"""Packages that import their names on demand still look like ordinary ones."""

import importlib

import pytest

from tests.support import python

PACKAGES = ["", ".agents", ".experiments", ".casino"]


def test_a_bare_import_registers_the_ids_and_leads_to_the_subpackages():
    code = """
import sys, war_env, gymnasium
print("numba" in sys.modules, gymnasium.spec("war/Classic-v0").kwargs["preset"])
print(war_env.casino.house_edges.__name__, war_env.observation.layout.__name__)
print(war_env.agents.load("counter").name, war_env.experiments.compare.__name__)
print(set(war_env.__all__) | {"simulation", "render"} <= set(dir(war_env)))
"""
    said = ["False", "classic", "house_edges", "layout", "counter", "compare", "True"]
    assert python(code).split() == said


@pytest.mark.parametrize("package", PACKAGES)
def test_a_star_gives_each_public_name_from_its_home(package):
    module, found = importlib.import_module(f"war_env{package}"), {}
    exec(f"from {module.__name__} import *", found)
    assert found.keys() - {"__builtins__"} == set(module.__all__)
    assert not [name for name in module.__all__ if isinstance(found[name], type(module))]


@pytest.mark.parametrize("name", ["Gmae", "docs", "__main__", "game.game", ""])
def test_a_name_that_the_package_does_not_list_is_missing(name):
    with pytest.raises(AttributeError, match=r"war_env.* attribute"):
        importlib.import_module("war_env").__getattr__(name)
