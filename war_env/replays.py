"""Games as small JSON files: the rules, the dice, and every action."""

import dataclasses
import json
from typing import Any

from war_env import checks, files, ruleset
from war_env.game import Game

FORMAT = 1
MAX_REPLAY_BYTES = 4 << 20
MAX_REPLAY_BATTLES = 1_000_000
KIND = "war-env replay"


def save_replay(game: Game, path: files.PathLike) -> None:
    """Store a game as far as it has come. An env's is `env.unwrapped.game`."""
    if not isinstance(game, Game):
        raise ValueError(f"save_replay takes a Game, not {checks.shown(game)}")
    if game.battles > MAX_REPLAY_BATTLES:
        raise ValueError(f"a replay holds at most {MAX_REPLAY_BATTLES:,} battles")
    stored = {
        "kind": KIND,
        "format": FORMAT,
        "rules": dataclasses.asdict(game.rules),
        "seed": game._seed,
        "index": game._index,
        "stream": game._stream,
        "deal": game._deal,
        "actions": game._story().actions,
    }
    lines = (
        f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in stored.items()
    )
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_REPLAY_BYTES:
        raise ValueError(f"this game is past the limit of {MAX_REPLAY_BYTES:,} bytes for a replay")
    files.write_text(path, text)


def load_replay(path: files.PathLike, steps: int | None = None) -> Game:
    """A stored game after all of its actions, or after the first `steps`."""
    if steps is not None:
        checks.whole_number("steps", steps, 0)
    stored = files.read_versioned_json(path, KIND, FORMAT, MAX_REPLAY_BYTES)
    try:
        game = _start(stored)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for step, action in enumerate(stored["actions"][:steps], 1):
        try:
            game.apply(action)
        except ValueError as error:
            raise ValueError(f"{path}: step {step} does not fit the rules: {error}") from None
    return game


def _start(stored: dict[str, Any]) -> Game:
    for key, kind in {"rules": dict, "seed": int, "actions": list}.items():
        if not isinstance(stored.get(key), kind):
            raise ValueError(f"'{key}' is missing or damaged")
    rules = ruleset.from_fields(stored["rules"])
    # A game without decisions is played whole at once, so its length needs a bound of its own.
    rules = dataclasses.replace(rules, max_battles=min(rules.max_battles, MAX_REPLAY_BATTLES + 1))
    place = {key: stored[key] for key in ("index", "stream") if key in stored}
    return Game(rules, stored["seed"], stored.get("deal"), **place)
