"""What `war play` shows at a decision, and the key for each choice."""

import string

from war_env.game.cards import JOKER, face, spell
from war_env.game.game import Game
from war_env.policy.names import load
from war_env.render.scene import Scene, scene_of
from war_env.render.text import pile_words, pot_words

HINT, UNDO, HAND_OVER, LEAVE, RUN_ON = "hugxr"
COMMANDS = f"[{HINT}] hint  [{UNDO}] undo  [{HAND_OVER}] let an agent go on  [{LEAVE}] leave"

_SPARE_KEYS = [
    key for key in string.ascii_letters + string.punctuation if key.lower() not in "hugx"
]
_KEYS = {"10": "t", JOKER: "*"}
_CARDS_SHOWN = 30
_PLACES_SHOWN = 6
_QUESTIONS = {
    "order": "Which card goes under next?",
    "capture": "Which card do you capture?",
    "play": "Which card do you play?",
}


def keys_for(game: Game) -> dict[str, int]:
    """A card's key is its face, t for ten, * for a joker. Cards without faces get letters."""
    legal = game.legal_actions()
    ranks = [action for action in legal if action]
    if game.rules.ranks <= 13:
        keys = [_KEYS.get(name := face(game.rules, rank), name.lower()) for rank in ranks]
    else:
        keys = _SPARE_KEYS
    return ({"0": 0} if 0 in legal else {}) | dict(zip(keys, ranks, strict=False))


def action_name(game: Game, action: int) -> str:
    if action:
        return face(game.rules, action)
    return "none" if game.phase == "capture" else "the top of the pile"


def hint(game: Game) -> str:
    """Return the advice of `search`, which knows what a perfect memory in this seat would know."""
    values = load("search:rollouts=64").values(game)
    ranked = sorted(values, key=lambda action: -values[action])
    each = ", ".join(f"{values[action]:+.2f} for {action_name(game, action)}" for action in ranked)
    return f"Search would choose {action_name(game, ranked[0])}. It expects (a win is +1): {each}"


def _seat_line(scene: Scene, seat: int, view: str) -> str:
    line = f"{len(scene.piles[seat]):3} in the pile"
    if view != "table" and scene.piles[seat]:
        line += f": {pile_words(scene, seat, _CARDS_SHOWN)}"
    if won := scene.won[seat]:
        line += f" | won: {len(won)}"
    if prisoners := scene.prisoners[seat]:
        line += f" | prisoners: {spell(scene.rules, prisoners)}"
    return line


def _cards_met(scene: Scene, other: int, first: int, count: int) -> str:
    """Spell `count` cards of an opponent's pile. A card in a packet may have any of its ranks."""
    pile, words = scene.piles[other], []
    packets = [] if scene.knows_order_of(other) else scene.packets[other]
    for place in range(first, first + count):
        start, stop = next((p for p in packets if p[0] <= place < p[1]), (place, place + 1))
        ranks = list(dict.fromkeys(pile[start:stop])) or [0]
        words.append(spell(scene.rules, ranks).replace(" ", "/"))
    return " ".join(words)


def decision(game: Game, names: list[str], view: str, says_who: bool) -> str:
    """Return the piles, the pot and the choices, as the seat to decide sees them."""
    seat, scene, width = game.player or 0, scene_of(game, view), max(map(len, names))
    lines = [f"  {name:{width}} {_seat_line(scene, at, view)}" for at, name in enumerate(names)]
    if pot := pot_words(scene, names):
        lines.append(f"  Your pot: {pot}")
    if view != "table" and (game.phase == "play" or game.rules.winnings == "bottom"):
        first = 0 if game.phase == "play" else len(scene.piles[seat])
        count = min(max(len(game.pot), 1), _PLACES_SHOWN)
        subject = "Your card" if game.phase == "play" else "In the order you put them, they"
        lines += [
            f"  {subject} will meet: {_cards_met(scene, other, first, count)} ({names[other]})"
            for other, pile in enumerate(scene.piles)
            if other != seat and pile
        ]
    choices = "  ".join(
        f"[{key}] {action_name(game, action)}" for key, action in keys_for(game).items()
    )
    who = f"{names[seat]}: " if says_who else ""
    return "\n".join([*lines, f"{who}{_QUESTIONS[game.phase or 'order']}  {choices}"])
