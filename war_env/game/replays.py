"""Games as small JSON files: the rules, the seed, and every action."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env import ruleset
from war_env.game.game import Game
from war_env.support import checks, files

FORMAT = 1
MAX_REPLAY_BYTES = 4 << 20
MAX_REPLAY_BATTLES = 1_000_000
KIND = "war-env replay"

_SPELT = np.array([f",{action}" for action in range(ruleset.MAX_RANKS + 1)], "S4")
_END = b"]\n}\n"


def save_replay(game: Game, path: files.PathLike, names: Sequence[str] | None = None) -> None:
    """Store a game as far as it has come, in a small JSON file.

    Args:
        game: Of at most 1,000,000 battles. An env's is `env.unwrapped.game`.
        path: The file, which is written whole or not at all. It may replace only a replay.
        names: Who played each seat. A game from `play_game` or `load_replay` knows them.

    Example:
        >>> war_env.save_replay(war_env.play_game("mini"), "game.json")
        >>> war_env.load_replay("game.json").over
        True
    """
    checks.instance_of("game", game, Game)
    if game.state.seed is None:
        raise ValueError("a resampled game starts in the middle, so it cannot be saved as a replay")
    if game.battles > MAX_REPLAY_BATTLES:
        raise ValueError(f"a replay holds at most {MAX_REPLAY_BATTLES:,} battles")
    files.require_replaceable(path, KIND)
    state = game.state
    stored = {
        "kind": KIND,
        "format": FORMAT,
        "rules": ruleset.to_fields(game.rules),
        "seed": state.seed,
        "index": state.index,
        "stream": state.stream,
        "deal": state.deal,
    }
    if names := state.names if names is None else _checked_names(names, game.rules.players):
        stored["names"] = names
    lines = (
        f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in stored.items()
    )
    with state.lock, files.atomic(path) as file:
        file.write(("{\n" + ",\n".join(lines) + ',\n"actions": [').encode())
        pieces = (piece for piece in state.story.all_decisions() if len(piece))
        for count, piece in enumerate(pieces):
            # Each with a comma before it, and without the zeros that pad the short ones.
            file.write(_SPELT[piece].tobytes().replace(b"\0", b"")[count == 0 :])
            if file.tell() > MAX_REPLAY_BYTES:
                break
        file.write(_END)
        if file.tell() > MAX_REPLAY_BYTES:
            raise ValueError(
                f"this game is past the limit of {MAX_REPLAY_BYTES:,} bytes for a replay"
            )


def _checked_names(names: Any, players: int) -> list[str]:
    fits = isinstance(names, list | tuple) and len(names) == players
    if not fits or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"names must be a list of {players} texts, one for each seat, not {checks.shown(names)}"
        )
    return list(names)


def load_replay(path: files.PathLike, steps: int | None = None) -> Game:
    """The `Game` of a replay, played again and checked against the rules.

    Args:
        path: A file from `save_replay`.
        steps: Stop after so many actions; by default after all.

    Example:
        >>> war_env.save_replay(war_env.play_game("mini"), "game.json")
        >>> war_env.load_replay("game.json", steps=0).battles
        1
    """
    if steps is not None:
        checks.whole_number("steps", steps, 0)
    stored = files.read_versioned_json(path, KIND, FORMAT, MAX_REPLAY_BYTES)
    try:
        return _game_in(stored, steps)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _game_in(stored: dict[str, Any], steps: int | None) -> Game:
    for key, kind in {"rules": dict, "seed": int, "actions": list}.items():
        if not isinstance(stored.get(key), kind):
            raise ValueError(f"'{key}' is missing or damaged")
    rules = ruleset.from_fields(stored["rules"])
    names = [] if stored.get("names") is None else _checked_names(stored["names"], rules.players)
    if rules.max_battles > MAX_REPLAY_BATTLES:
        # A game without decisions is played whole at once, so it is first tried with a bound.
        bounded = dataclasses.replace(rules, max_battles=MAX_REPLAY_BATTLES + 1)
        if _played(stored, bounded, steps).battles > MAX_REPLAY_BATTLES:
            raise ValueError(f"a replay holds at most {MAX_REPLAY_BATTLES:,} battles")
    game = _played(stored, rules, steps)
    game.state.names = names
    return game


def _played(stored: dict[str, Any], rules: ruleset.Rules, steps: int | None) -> Game:
    place = {key: stored[key] for key in ("index", "stream") if key in stored}
    game = Game(rules, stored["seed"], stored.get("deal"), **place)
    for step, action in enumerate(stored["actions"][:steps], 1):
        try:
            game.apply(action)
        except ValueError as error:
            raise ValueError(f"step {step} does not fit the rules: {error}") from None
    return game
