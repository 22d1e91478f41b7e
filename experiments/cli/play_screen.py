"""What `war play` shows at a decision, and the key for each choice."""

import string

from war_env.game.cards import face, spell
from war_env.game.game import Game
from war_env.ruleset import Rules

HINT, UNDO, HAND_OVER, LEAVE = "hugx"
COMMANDS = f"[{HINT}] hint  [{UNDO}] undo  [{HAND_OVER}] let an agent go on  [{LEAVE}] leave"

_SPARE_KEYS = [
    key for key in string.ascii_letters + string.punctuation if key.lower() not in "hugx"
]
_CARDS_SHOWN = 30
_PLACES_SHOWN = 6
_QUESTIONS = {
    "order": "Which card goes under next?",
    "capture": "Which card do you capture?",
    "play": "Which card do you play?",
}


def keys_for(game: Game) -> dict[str, int]:
    """A card's key is its face, with t for ten. Cards without faces get letters."""
    legal = game.legal_actions()
    ranks = [action for action in legal if action]
    if game.rules.ranks <= 13:
        keys = [face(game.rules, rank).lower().replace("10", "t") for rank in ranks]
    else:
        keys = _SPARE_KEYS
    return ({"0": 0} if 0 in legal else {}) | dict(zip(keys, ranks, strict=False))


def action_name(game: Game, action: int) -> str:
    if action:
        return face(game.rules, action)
    return "none" if game.phase == "capture" else "the top of the pile"


def _some(rules: Rules, ranks: list[int]) -> str:
    return spell(rules, ranks[:_CARDS_SHOWN]) + " ..." * (len(ranks) > _CARDS_SHOWN)


def decision(game: Game, names: list[str]) -> str:
    rules, seat = game.rules, game.player or 0
    piles, width = game.course.positions.piles_in_view(0, "counting"), max(map(len, names))
    lines = []
    for other, pile in enumerate(piles):
        line = f"  {names[other]:{width}} {len(pile):3} in the pile: {_some(rules, pile)}"
        won, prisoners = game.won[other], game.prisoners[other]
        line += f" | won: {len(won)}" * bool(won)
        lines.append(line + f" | prisoners: {_some(rules, prisoners)}" * bool(prisoners))
    if game.pot:
        lines.append(f"  Your pot: {spell(rules, [rank for _, rank in game.pot])}")
    if game.phase == "play" or rules.winnings == "bottom":
        first = 0 if game.phase == "play" else len(piles[seat])
        count = min(max(len(game.pot), 1), _PLACES_SHOWN)
        for other, pile in enumerate(piles):
            if other != seat and pile:
                met = (pile[first:] + [0] * count)[:count]
                subject = "Your card" if game.phase == "play" else "In the order you put them, they"
                lines.append(f"  {subject} will meet: {spell(rules, met)} ({names[other]})")
    choices = "  ".join(
        f"[{key}] {action_name(game, action)}" for key, action in keys_for(game).items()
    )
    return "\n".join([*lines, f"{_QUESTIONS[game.phase or 'order']}  {choices}"])
