"""The game loop: it plays until a decision must come from outside the engine."""

from war_env.engine.baselines.strategies import EXTERNAL, choose, order_pot
from war_env.engine.compiler import inline, shared
from war_env.engine.cycles import find_period, next_landmark
from war_env.engine.fast.battles import crowd_battles, fast_battles
from war_env.engine.rules.phases import (
    REAL_CHOICE,
    begin_battle,
    end_game,
    only_action,
    resolve_battle,
    take_action,
)
from war_env.engine.rules.piles import held, holders
from war_env.engine.rules.seats import at_most_one
from war_env.engine.state import (
    ASIDE,
    BETWEEN,
    CAPTURE,
    CYCLE,
    FIGHT,
    ORDER,
    OVER,
    PLAY,
    Array,
    Record,
)

# Battles in one call from Python, which is when Ctrl-C gets its turn.
BATTLES_PER_CALL = 200_000

# Why `play_on` stopped.
WAITING, FINISHED, PAUSED = range(3)


@inline
def learner_is_out(rules: Record, game: Record) -> bool:
    """Between battles, return whether the game's one learner has lost."""
    if game.learner < 0 or rules.winnings == ASIDE or held(rules, game, game.learner):
        return False
    others = holders(rules, game)
    return not at_most_one(others)


@inline
def _decide(rules: Record, game: Record, cards: Array) -> bool:
    """Take the waiting player's action. Return False if it has to come from outside."""
    strategy = game.strategy[game.player]
    if strategy != EXTERNAL and game.phase != ORDER:
        action = choose(rules, game, cards, strategy)
    else:
        action = only_action(rules, game, cards)
        if action == REAL_CHOICE:
            return False
    take_action(rules, game, cards, action)
    return True


@shared
def play_general(rules: Record, game: Record, cards: Array, until: int) -> int:
    """Play as `play_on` does but without fast paths, up to battle number `until`."""
    while True:
        if game.phase == BETWEEN:
            if game.battles >= until:
                return PAUSED
            if learner_is_out(rules, game):
                return FINISHED
            if rules.detect_cycles:
                game.period = find_period(rules, game, cards)
                if game.period:
                    end_game(game, CYCLE, holders(rules, game))
                    return FINISHED
            begin_battle(rules, game)
        # One pass is one battle. Each phase has a call of its own, which the processor predicts
        # far better than a common one.
        while game.phase == PLAY:
            if not _decide(rules, game, cards):
                return WAITING
        if game.phase == FIGHT:
            resolve_battle(rules, game, cards)
        if game.phase == CAPTURE and not _decide(rules, game, cards):
            return WAITING
        if game.phase == ORDER and game.strategy[game.player] != EXTERNAL:
            order_pot(rules, game, cards, game.strategy[game.player])
        while game.phase == ORDER:
            if not _decide(rules, game, cards):
                return WAITING
        if game.phase == OVER:
            return FINISHED


@inline
def fast_limit(rules: Record, game: Record, until: int) -> int:
    """Return the battle number, at most `until`, at which the general path has to take over."""
    until = min(until, rules.max_battles)
    return min(until, next_landmark(game)) if rules.detect_cycles else until


@inline
def play_fast(rules: Record, game: Record, cards: Array, until: int) -> None:
    """Between battles, play as far as a fast path goes, up to battle number `until`."""
    until = fast_limit(rules, game, until)
    if rules.crowd:
        crowd_battles(rules, game, cards, until)
    elif rules.quick and game.size[0] and game.size[1]:
        fast_battles(rules, game, cards, until)


@shared
def play_on(rules: Record, game: Record, cards: Array, battles: int) -> int:
    """Play about `battles` battles at most. Return WAITING, FINISHED or PAUSED."""
    until = game.battles + battles
    if not (rules.quick or (rules.crowd and game.learner < 0)):
        return play_general(rules, game, cards, until)
    while True:
        if game.phase == BETWEEN:
            play_fast(rules, game, cards, until)
            if game.phase == ORDER:
                return WAITING
        stop = min(until, game.battles + (game.phase == BETWEEN))
        status = play_general(rules, game, cards, stop)
        if status != PAUSED or game.battles >= until:
            return status
