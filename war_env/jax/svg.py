"""A plain picture of games, for `State.to_svg`."""

from collections.abc import Iterator

import jax
import numpy as np

from war_env.engine.state import OVER, PHASE_NAMES
from war_env.game.cards import spell
from war_env.jax.game import Game, all_ranks
from war_env.jax.views import known_piles
from war_env.ruleset import Rules

_MOST_GAMES = 16
_LINE, _LETTER = 20, 9  # pixels


def _lines(rules: Rules, game: Game) -> Iterator[str]:
    def listed(counts: np.ndarray) -> str:
        return spell(rules, all_ranks(rules).repeat(counts).tolist())

    if game.phase == OVER:
        yield "The game is over."
    else:
        yield f"Seat {game.player} is to {PHASE_NAMES[game.phase]}. Pot: {listed(game.pot) or '-'}"
    for seat, pile in enumerate(known_piles(rules, game, game.player).tolist()):
        prisoners = listed(game.prisoners[seat]) if rules.prisoners else ""
        cards = spell(rules, pile[: game.sizes[seat]]) or "-"
        yield f"Seat {seat}: {cards}" + (f" | Prisoners: {prisoners}" if prisoners else "")
    yield ""


def to_svg(rules: Rules, games: Game) -> str:
    games, lines = jax.device_get(games), list[str]()
    for index in list(np.ndindex(games.phase.shape))[:_MOST_GAMES]:
        lines += _lines(rules, jax.tree.map(lambda leaf, index=index: leaf[index], games))
    width, height = _LETTER * (max(map(len, lines)) + 2), _LINE * len(lines)
    texts = "".join(
        f'<text x="{_LETTER}" y="{_LINE * number}">{line}</text>'
        for number, line in enumerate(lines, 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="monospace" font-size="14"><rect width="100%" height="100%" fill="white"/>'
        f"{texts}</svg>"
    )
