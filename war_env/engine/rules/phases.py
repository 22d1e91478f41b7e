"""The phases of a game: whose decision it is, what is legal, and what an action does."""

from war_env.engine.compiler import inline, inner, kernel, lowest_bit
from war_env.engine.rules.battle import START_OVER, fight
from war_env.engine.rules.dealing import restart
from war_env.engine.rules.payoffs import cards_of
from war_env.engine.rules.piles import (
    close_packet,
    drawable,
    holders,
    imprison,
    keep_won,
    prisoner_at,
    put,
)
from war_env.engine.rules.pot import can_take, is_marked, pot_rank, take
from war_env.engine.rules.seats import at_most_one, everyone
from war_env.engine.state import (
    ASIDE,
    BETWEEN,
    BOTTOM,
    CAPTURE,
    CUT,
    DRAWN,
    FIGHT,
    MOST_CARDS,
    NOBODY,
    ORDER,
    OVER,
    PLAY,
    TAKEN,
    WON,
    Array,
    Record,
)
from war_env.ruleset import MAX_RANKS

REAL_CHOICE = -1


@inline
def end_game(game: Record, outcome: int, sharers: int) -> None:
    game.phase = OVER
    game.player = NOBODY
    game.outcome = outcome
    game.sharers = sharers


@inner
def _with_most_cards(rules: Record, game: Record) -> int:
    best, seats = -1, 0
    for seat in range(rules.players):
        score = cards_of(game, seat)
        seats = (0 if score > best else seats) | (score >= best) << seat
        best = max(best, score)
    return seats


@inner
def _end_by_the_rules(rules: Record, game: Record, winners: int) -> None:
    if rules.winnings == ASIDE:
        winners = _with_most_cards(rules, game)
    end_game(game, WON if at_most_one(winners) else DRAWN, winners)


@inline
def ask_for_openings(rules: Record, game: Record, first: int) -> None:
    """Pass the turn to the next seat from `first` that has a prisoner, or start the fight."""
    choosers = 0
    for seat in range(rules.players * rules.prisoners):
        choosers |= (game.prisoners[seat] > 0) << seat
    if choosers >> first:
        game.phase, game.player = PLAY, first + lowest_bit(choosers >> first)
    else:
        game.phase, game.player = FIGHT, NOBODY


@inline
def begin_battle(rules: Record, game: Record) -> None:
    game.pot_size = game.reshuffled = game.underdog_won = 0
    players_in = holders(rules, game)
    if at_most_one(players_in):
        _end_by_the_rules(rules, game, players_in)
    elif game.battles >= rules.max_battles and rules.at_limit == MOST_CARDS:
        _end_by_the_rules(rules, game, _with_most_cards(rules, game))
    elif game.battles >= rules.max_battles:
        end_game(game, CUT, everyone(rules) if rules.winnings == ASIDE else players_in)
    else:
        game.contenders = players_in
        ask_for_openings(rules, game, 0)


@inline
def _collect(rules: Record, game: Record, cards: Array) -> None:
    """The winner gets what is left of the pot."""
    if rules.winnings == BOTTOM:
        game.phase = ORDER
        return
    for index in range(game.pot_size):
        if not is_marked(rules, cards, index, TAKEN):
            keep_won(rules, game, cards, game.player, pot_rank(rules, cards, index))
    game.pot_left = 0
    game.phase = BETWEEN


@inline
def resolve_battle(rules: Record, game: Record, cards: Array) -> None:
    winner = fight(rules, game, cards)
    game.turned = game.turned_used = 0
    if winner == START_OVER:
        restart(rules, game, cards)
        game.phase = BETWEEN
    elif winner < 0:
        _end_by_the_rules(rules, game, game.contenders)
    else:
        game.phase, game.player = CAPTURE, winner
        if not rules.prisoners:
            _collect(rules, game, cards)


@inline
def is_waiting(game: Record) -> bool:
    return bool(game.phase < BETWEEN)


@kernel
def write_mask(rules: Record, game: Record, cards: Array, seat: int, mask: Array) -> None:
    """The legal actions of `seat`: action 0 alone when it is not that seat's decision."""
    for action in range(rules.top_rank + 1):
        mask[action] = 0
    if not is_waiting(game) or seat != game.player:
        mask[0] = 1
    elif game.phase == PLAY:
        mask[0] = drawable(rules, game, seat) > 0
        for index in range(game.prisoners[seat]):
            mask[prisoner_at(rules, cards, seat, index)] = 1
    else:
        mask[0] = game.phase == CAPTURE
        for index in range(game.pot_size):
            if can_take(rules, game, cards, index, game.phase == CAPTURE):
                mask[pot_rank(rules, cards, index)] = 1


@inline
def only_action(rules: Record, game: Record, cards: Array) -> int:
    """The single legal action of a waiting game, or REAL_CHOICE."""
    seat = game.player
    if game.phase == CAPTURE or (game.phase == PLAY and drawable(rules, game, seat)):
        return REAL_CHOICE
    if game.phase == PLAY:
        weakest = prisoner_at(rules, cards, seat, 0)
        alike = weakest == prisoner_at(rules, cards, seat, game.prisoners[seat] - 1)
        return weakest if alike else REAL_CHOICE
    lowest, highest = MAX_RANKS, 0
    for index in range(game.pot_size):
        left = not is_marked(rules, cards, index, TAKEN)
        lowest = min(lowest, pot_rank(rules, cards, index) + MAX_RANKS * (not left))
        highest = max(highest, pot_rank(rules, cards, index) * left)
    return highest if lowest == highest else REAL_CHOICE


@inline
def take_action(rules: Record, game: Record, cards: Array, action: int) -> None:
    """Do as `apply` does, inlined into a caller that knows the phase."""
    if game.phase == PLAY:
        game.choice[game.player] = action
        ask_for_openings(rules, game, game.player + 1)
        return
    if action:
        take(rules, game, cards, action, game.phase == CAPTURE)
    if game.phase == CAPTURE:
        if action:
            imprison(rules, game, cards, game.player, action)
        _collect(rules, game, cards)
    else:
        put(rules, game, cards, game.player, action)
        if game.pot_left == 0:
            close_packet(rules, game, cards, game.player)
            game.phase = BETWEEN


@kernel
def apply(rules: Record, game: Record, cards: Array, action: int) -> None:
    """Take one legal action, and no more."""
    take_action(rules, game, cards, action)


@kernel
def step(rules: Record, game: Record, cards: Array) -> bool:
    """Do the next thing that needs no decision. False at a real decision and at the end."""
    if game.phase == BETWEEN:
        begin_battle(rules, game)
    elif game.phase == FIGHT:
        resolve_battle(rules, game, cards)
    elif game.phase == OVER:
        return False
    else:
        action = only_action(rules, game, cards)
        if action == REAL_CHOICE:
            return False
        apply(rules, game, cards, action)
    return True
