"""What the released manual shows, and programs can rest on: names, arguments, flags and keys."""

import dataclasses
import functools
import gzip
import importlib
import inspect
import json
import pickle
import pkgutil
import re
from pathlib import Path

import gymnasium
import typer.main
import typer.testing

import war_env
from tests.released import pickles
from war_env import agents
from war_env.experiments import cli

# The manual makes all of their `__all__` public.
PACKAGES = [
    *("war_env", "war_env.agents", "war_env.agents.learners"),
    *("war_env.experiments", "war_env.casino"),
]
OTHER_PATHS = [
    *("war_env.envs.openspiel:as_agent", "war_env.envs.openspiel:as_policy"),
    "war_env.support.checks:WarWarning",
]
# Users get the other classes as results, so their constructors may change.
BUILT_BY_USERS = {"Batch", "BestChoice", "FunctionPolicy", "Game", "Rules"}
RULE_FIELDS = [field.name for field in dataclasses.fields(war_env.Rules)]


def made(name):
    table = pickles.LATER_PICKLES if name in pickles.LATER_PICKLES else pickles.PICKLES
    return functools.partial(pickles.make, name, table)


def stored_task_and_score():
    """Scoring takes seconds."""
    path = Path(__file__).parents[1] / "stored" / "format_2" / "task.pickle.gz"
    return pickle.loads(gzip.decompress(path.read_bytes()))


# For each kind of object: what makes one, and its members.
MEMBERS = {
    "Agent": (made("counter"), "decide values"),
    "AlwaysSurrender": (made("always_surrender"), "act"),
    "AlwaysWar": (made("always_war"), "act"),
    "Batch": (
        made("batch"),
        "final_observations from_games illegal observation_size observe reset set_opponent step",
    ),
    "BestChoice": (made("best_choice"), "act"),
    "Census": (made("census"), "battles cut cycles deals draws longest periods wins"),
    "Comparison": (
        made("comparison"),
        "alpha_rank cycles elo matches nash payoffs ranking to_dict to_latex to_text",
    ),
    "Estimate": (lambda: made("comparison")().matches[0].payoff, "high low value"),
    "Evaluation": (lambda: stored_task_and_score()[1], "matches score task to_dict worst"),
    "Event": (made("event"), "battle kind layer ranks seat"),
    "Expectation": (made("expectation"), "battles draws endless payoffs wins"),
    "Exploit": (made("exploit"), "by exploiter match needs_opponent payoff saved tried"),
    "Game": (
        war_env.Game,
        "apply battles copy events events_for legal_actions observe over payoffs phase piles "
        "player pot prisoners resample rules story truncated wars winners won",
    ),
    "GameStatistics": (made("game_statistics"), "battles finished outcomes period to_dict"),
    "Line": (made("line"), "actions battles game period value"),
    "MatchUp": (
        lambda: made("comparison")().matches[0],
        "against agent battles cut cut_rate cycles draw_rate draws finished games loss_rate "
        "losses payoff win_rate wins",
    ),
    "Results": (made("results"), "battles cards outcome payoffs period wars"),
    "Rules": (war_env.Rules, " ".join([*RULE_FIELDS, "deck_size", "top_rank"])),
    "Solution": (
        made("solution"),
        "agent deals decisions decisive drawn line longest_win lost positions value won",
    ),
    "Step": (made("step"), "masks observations rewards seats terminated truncated"),
    "Task": (lambda: stored_task_and_score()[0], "budgets env_settings"),
    "best response": (made("best_response"), "value"),
    "network": (lambda: agents.load("trained:preset=classic"), "act"),
    "env": (made("aec"), "game observe reset state step"),
    "parallel env": (made("parallel"), "reset step"),
    "single env": (made("single"), "action_masks np_random_seed reset set_opponent step"),
    "vector env": (made("vector"), "action_masks reset set_opponent step"),
    "sb3 env": (made("sb3"), "set_attr"),
}
JSON_COMMANDS = [
    "compare counter random low_first --preset mini --games 20",
    "simulate high_first --games 20",
    "exploit high_first --ranks 3 --suits 2 --games 8 --rollouts 0",
    "evaluate high_first --task secret --quick --no-exploit",
]


def arguments(thing):
    """Each one's name, kind and default. Defaults that are functions have no lasting spelling."""
    if not callable(thing) or (isinstance(thing, type) and thing.__name__ not in BUILT_BY_USERS):
        return []

    def default(p):
        return (
            "" if p.default is p.empty else "a function" if callable(p.default) else repr(p.default)
        )

    parameters = inspect.signature(thing).parameters.values()
    return [[p.name, p.kind.name, default(p)] for p in parameters if not p.name.startswith("_")]


def arguments_at(paths):
    """A path is `module:name`, or a key of `MEMBERS` with a dot and a member."""
    example = functools.cache(lambda kind: MEMBERS[kind][0]())

    def find(path):
        kind, _, member = path.partition(".")
        return pkgutil.resolve_name(path) if ":" in path else getattr(example(kind), member)

    return {path: arguments(find(path)) for path in paths}


def public_paths():
    names = [f"{p}:{name}" for p in PACKAGES for name in importlib.import_module(p).__all__]
    members = [f"{kind}.{name}" for kind, (_, own) in MEMBERS.items() for name in own.split()]
    return [*names, *OTHER_PATHS, *members]


def flags():
    commands = typer.main.get_command(cli.app).commands
    return {
        name: sorted(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))
        for name, command in commands.items()
    }


def keys_in(data, prefix=""):
    if isinstance(data, list):
        return {key for item in data for key in keys_in(item, prefix)}
    if not isinstance(data, dict):
        return set()
    own = {prefix + key for key in data}
    return own.union(*(keys_in(value, f"{prefix}{key}.") for key, value in data.items()))


def json_keys(command):
    runner = typer.testing.CliRunner()
    done = runner.invoke(cli.app, [*command.split(), "--json"], catch_exceptions=False)
    return sorted(keys_in(json.loads(done.stdout)))


def env_ids():
    return sorted(name for name in gymnasium.registry if name.startswith("war/"))


class Manual:
    """Of a checkout. It says which of the flags and keys are shown."""

    def __init__(self, root):
        pages = [root / "README.md", *root.glob("docs/**/*.md")]
        text = "\n".join(page.read_text() for page in pages)
        self._code = " ".join(re.findall(r"(?s)```.*?```|`[^`\n]+`", text))
        self._settings = re.findall(
            r"(?m)^\| `(\w+)` \| `", (root / "docs/training.md").read_text()
        )

    def flags(self):
        """Each rule field is a flag too, and for `war train` each setting."""
        written, found = set(re.findall(r"--[\w-]+", self._code)), {}
        for command, own in flags().items():
            fields = RULE_FIELDS + (self._settings if command == "train" else [])
            shown = written | {f"--{field.replace('_', '-')}" for field in fields}
            if f"war {command}" in self._code:
                found[command] = [flag for flag in own if flag in shown]
        return found

    def json_keys(self, command):
        words = set(re.findall(r"\w+", self._code))
        return [key for key in json_keys(command) if words.issuperset(key.split("."))]
