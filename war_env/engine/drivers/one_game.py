"""The calls that a `Game` makes at every step.

They take arrays of one record, which Python passes twenty times faster than the record itself.
"""

from war_env.engine.compiler import kernel
from war_env.engine.drivers.learner import init_rewards, nearest_legal, write_rewards
from war_env.engine.drivers.play import BATTLES_PER_CALL, WAITING, play_general
from war_env.engine.fast.dispatch import observe_any, observe_simd
from war_env.engine.rules.phases import apply, is_waiting
from war_env.engine.rules.piles import holders
from war_env.engine.state import OVER, Array

NO_ACTION = -1


@kernel(nogil=False)
def take_turn(
    rule_sets: Array, games: Array, cards: Array, action: int, strict: bool
) -> tuple[int, int, int]:
    """Take the nearest legal action and play on; if `strict`, an illegal one changes nothing.

    Returns the legal action, then the seat that is to decide or minus why none is (FINISHED or
    PAUSED), then the seats that have not lost.
    """
    rules, game, own_cards = rule_sets[0], games[0], cards[0]
    legal = action
    if action != NO_ACTION:
        legal = nearest_legal(rules, game, own_cards, action)
        if is_waiting(game) and not (strict and legal != action):
            apply(rules, game, own_cards, legal)
    # The fast paths would gain a single game little, and its first step would wait for them.
    status = play_general(rules, game, own_cards, game.battles + BATTLES_PER_CALL)
    if status == WAITING:
        return legal, game.player, holders(rules, game) | 1 << game.player
    return legal, -status, game.sharers if game.phase == OVER else holders(rules, game)


@kernel(nogil=False)
def observe_game(
    rule_sets: Array,
    games: Array,
    cards: Array,
    seat: int,
    layouts: Array,
    out: Array,
    mask: Array,
) -> None:
    """Write the observation and the action mask of a seat."""
    observe_any(rule_sets[0], games[0], cards[0], seat, layouts[0], out, mask)


@kernel(nogil=False)
def observe_game_simd(
    rule_sets: Array,
    games: Array,
    cards: Array,
    seat: int,
    layouts: Array,
    out: Array,
    mask: Array,
) -> None:
    """Do as `observe_game` does, for rules that `uses_simd`. A game waits for only one of them."""
    observe_simd(rule_sets[0], games[0], cards[0], seat, layouts[0], out, mask)


@kernel
def init_game_rewards(
    rule_sets: Array, games: Array, cards: Array, reward: int, initial_shares: Array, paid: Array
) -> None:
    init_rewards(rule_sets[0], games[0], cards[0], reward, initial_shares, paid)


@kernel
def write_game_rewards(
    rule_sets: Array,
    games: Array,
    cards: Array,
    done: bool,
    initial_shares: Array,
    paid: Array,
    due: Array,
) -> None:
    write_rewards(rule_sets[0], games[0], cards[0], done, initial_shares, paid, due)
