"""The shape of the code. The import contracts in pyproject.toml hold its layers."""

import ast
import tomllib

import pytest

from tests.support import ROOT

# A kind of agent fills these in, wherever it lives, and may ask them of its own kind.
HOOKS = {"_prepare", "_choose", "_probabilities", "_values", "_why_not_analysable", "_forget"}
INHERITED = HOOKS | {"_options"}  # this one from Stable-Baselines3
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_text())
    for top in ("war_env", "agents", "experiments")
    for path in (ROOT / top).rglob("*.py")
}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def defined(path, tree):
    """The underscored members of a module's classes, and its own names as `module._name`."""

    def names_in(body):
        for node in body:
            targets = getattr(node, "targets", [getattr(node, "target", node)])
            yield from (getattr(each, "name", getattr(each, "id", "")) for each in targets)

    yield from (f"{path.stem}.{name}" for name in names_in(tree.body))
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            yield from names_in(node.body)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_own(node):
            yield node.attr


def is_own(attribute):
    return ast.unparse(attribute.value) in ("self", "cls", "super()")


def trespasses(sources):
    """A package is a folder. Names that only other libraries define are not ours to judge."""
    homes = {}
    for path, tree in sources.items():
        for name in defined(path, tree):
            homes.setdefault(name, set()).add(path.parent)
    for path, tree in sources.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("war_env"):
                yield from (f"{path}: {a.name}" for a in node.names if is_private(a.name))
            elif isinstance(node, ast.Attribute) and is_private(node.attr):
                owners = homes.get(ast.unparse(node)) or homes.get(node.attr, [path.parent])
                if path.parent not in owners and not (is_own(node) and node.attr in INHERITED):
                    yield f"{path}: {ast.unparse(node)}"


def test_no_underscored_member_is_used_from_another_package():
    assert not list(trespasses(SOURCES))


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ("game._state", True),
        ("from war_env.game import _state", True),
        ("agent._choose()", True),
        ("a._LIMIT", True),
        ("class Mine(Agent):\n def act(self): self._choose()", False),
        ("class Mine:\n def act(self): self._own = 1; other._own", False),
    ],
)
def test_a_trespass_is_noticed(code, is_found):
    home = "_LIMIT = 1\nclass Game:\n def _choose(self): self._state = 0"
    sources = {ROOT / "one" / "a.py": ast.parse(home), ROOT / "two" / "b.py": ast.parse(code)}
    assert any(trespasses(sources)) == is_found


@pytest.mark.parametrize(("folder", "most"), [("war_env", 8), ("war_env/engine", 4)])
def test_few_modules_lie_loose(folder, most):
    assert 0 < len(list((ROOT / folder).glob("*.py"))) <= most


def test_the_wheel_has_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.parts).removeprefix("war_env.") for path in SOURCES}
    assert {name.removeprefix("war_env.") for name in listed} == found
