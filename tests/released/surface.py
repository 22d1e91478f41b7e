"""What programs can rest on: names, arguments, flags, JSON keys and ids."""

import dataclasses
import importlib
import inspect
import json
import pkgutil

import gymnasium
import typer.main
import typer.testing

from war_env.experiments import cli

PACKAGES = ["war_env", "war_env.agents", "war_env.experiments", "war_env.casino"]
KEPT_PATHS = [
    "war_env.agent:Agent",
    "war_env.envs.aec:WarAECEnv",
    "war_env.envs.aec:env",
    "war_env.envs.casino:CasinoEnv",
    "war_env.envs.single_agent:WarEnv",
    "war_env.envs.vector:WarVectorEnv",
    "war_env.experiments.cli:main",
    "war_env.observation:layout",
    "war_env.policy:AGENTS",
]
JSON_COMMANDS = [
    "compare counter random low_first --preset mini --games 20",
    "compare counter --preset mini --save-replay game.json",
    "replay game.json",
    "simulate high_first --games 20",
    "solve random --ranks 3",
    "solve --deal A,K/Q,J",
    "run deck_size --dry-run",
    "casino --hands 100",
    "list",
]


def arguments(function):
    """Each one's name, kind and default. Defaults that are functions have no lasting spelling."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [
        [p.name, p.kind.name, "" if callable(p.default) else repr(p.default)]
        for p in parameters
        if not p.name.startswith("_")
    ]


def signatures():
    paths = [f"{p}:{name}" for p in PACKAGES for name in importlib.import_module(p).__all__]
    found = {}
    for path in [*paths, *KEPT_PATHS]:
        thing = pkgutil.resolve_name(path)
        is_built_for_users = path.endswith(("WarAECEnv", ":Results"))
        found[path] = arguments(thing) if callable(thing) and not is_built_for_users else []
        if isinstance(thing, type):
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            found |= {f"{path}.{f.name}": [] for f in fields if not f.name.startswith("_")}
            for name, member in inspect.getmembers(thing):
                ours = any(name in vars(c) for c in thing.__mro__ if "war_env" in c.__module__)
                if ours and not name.startswith("_"):
                    found[f"{path}.{name}"] = arguments(member) if callable(member) else []
    return found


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


def json_keys():
    """It writes game.json to the current folder."""
    runner = typer.testing.CliRunner()
    found = {}
    for command in JSON_COMMANDS:
        done = runner.invoke(cli.app, [*command.split(), "--json"], catch_exceptions=False)
        found[command] = sorted(keys_in(json.loads(done.stdout)))
    return found


def env_ids():
    return sorted(name for name in gymnasium.registry if name.startswith("war/"))
