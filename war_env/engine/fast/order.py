"""The usual step of a batch, with SIMD: order a card, and play on to the next pot."""

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL, RANDOM
from war_env.engine.compiler import inline, inner, lowest_bit, widen
from war_env.engine.compiler.simd import assumption, interleave, lane, load, prefetch, store, where
from war_env.engine.fast.battles import drop_tops, one_battle, swaps_of
from war_env.engine.fast.places import before, first_lanes
from war_env.engine.rng import COINS_PER_WORD, coins
from war_env.engine.rules.piles import close_packet, grow_by_pairs, put, slot
from war_env.engine.rules.pot import lay, mark, pot_rank
from war_env.engine.state import (
    BETWEEN,
    CACHE_LINE,
    CARD_LANES,
    CHUNK,
    GAME,
    NUMBER_LANES,
    OPENS_LAYER,
    ORDER,
    TAKEN,
    Array,
    Record,
)

_MOST_LOST = NUMBER_LANES // 2  # their pots fill a vector
_assume_ring = assumption((("ring", CARD_LANES),))
_GAME_BYTES = GAME.itemsize
_ROUNDS = 3  # of a run of battles and a war; the few games that need more are left to `play_on`


@inline
def prefetch_row(rules: Record, games: Array, cards: Array, index: int) -> None:
    """Ask for what a step reads of a row, as a thousand games outgrow the nearer caches."""
    record, row = index * _GAME_BYTES, index * rules.row_size
    prefetch(games, record)
    prefetch(games, record + CACHE_LINE)
    prefetch(cards, row)
    prefetch(cards, row + CACHE_LINE)
    prefetch(cards, row + 2 * CACHE_LINE)
    prefetch(cards, row + 3 * CACHE_LINE)


@inline
def _order_pair(rules: Record, game: Record, cards: Array, rank: int) -> bool:
    """Put a pot of two cards under the pile, if one of them has this rank. Return whether so."""
    seat, first, second = game.player, pot_rank(rules, cards, 0), pot_rank(rules, cards, 1)
    if (rank - first) * (rank - second):
        return False
    places = slot(rules, game, seat, game.size[seat]), slot(rules, game, seat, game.size[seat] + 1)
    cards[places[0]], cards[places[1]] = rank, first + second - rank
    grow_by_pairs(rules, game, cards, seat, 1)
    game.phase, game.pot_left = BETWEEN, 0
    return True


@inline
def _order_card(rules: Record, game: Record, cards: Array, rank: int) -> bool:
    """Put a card of the pot under the pile, and then the rest if they are all alike.

    Returns False, having done nothing, if the pot has no such card.
    """
    ranks = load(cards, rules.pot_ranks_at, NUMBER_LANES)
    left = ((load(cards, rules.pot_marks_at, NUMBER_LANES) & TAKEN) == 0) & before(game.pot_size)
    alike = left & (ranks == rank)
    if not alike:
        return False
    left ^= alike & -alike
    mark(rules, cards, lowest_bit(alike), TAKEN)
    put(rules, game, cards, game.player, rank)
    game.pot_left -= 1
    rank = pot_rank(rules, cards, lowest_bit(left))
    if left & ~(ranks == rank) == 0:
        for _ in range(game.pot_left):
            put(rules, game, cards, game.player, rank)
        close_packet(rules, game, cards, game.player)
        game.phase, game.pot_left = BETWEEN, 0
    return True


@inner
def order_rows(
    rules: Record, games: Array, cards: Array, actions: Array, start: int, stop: int, chosen: int
) -> tuple[int, int]:
    """Take the legal orders in a set of rows, which has a bit for each from `start` to `stop`.

    Returns the rows that are left untouched, and those whose pot is used up.
    """
    _assume_ring(rules)
    pairs = larger = 0
    for index in range(stop - 1, start - 1, -1):
        size, is_ordering = games[index].pot_size, games[index].phase == ORDER
        pairs = 2 * pairs + (size == 2)
        larger = 2 * larger + (is_ordering & (size <= NUMBER_LANES))
    pairs, larger = chosen & larger & pairs, chosen & larger & ~pairs
    untouched, finished = chosen ^ pairs ^ larger, pairs
    while pairs:
        index, bit = start + lowest_bit(pairs), pairs & -pairs
        pairs ^= bit
        if not _order_pair(rules, games[index], cards[index], actions[index]):
            untouched, finished = untouched | bit, finished ^ bit
    while larger:
        index, bit = start + lowest_bit(larger), larger & -larger
        larger ^= bit
        if not _order_card(rules, games[index], cards[index], actions[index]):
            untouched |= bit
        finished |= bit * (games[index].phase == BETWEEN)
    return untouched, finished


@inline
def _battles_to_a_pot(rules: Record, game: Record, cards: Array) -> bool:
    """Play the battles that a seat from outside loses in a row, and lay the pot that it then wins.

    The lost ones are played at once, as a loop would be mispredicted at its end. Returns False
    where a war comes first, or the end of a ring, of a pile or of the coins.
    """
    rival, top = widen(game.strategy[0] == EXTERNAL), widen(game.top[0])
    strategy, coin = game.strategy[rival], game.battles & COINS_PER_WORD - 1
    left = min(min(game.size[rival], game.size[1 - rival]), rules.max_battles - game.battles)
    if top != game.top[1] or left <= 0:
        return False
    end = top + game.size[rival] & CARD_LANES - 1
    most = min(left - 1, CARD_LANES - 1 - max(top, coin))
    swaps = coins(game.strategy_key, game.battles) >> coin
    if strategy != RANDOM:
        swaps = swaps_of(strategy, rival, 0, -(rival ^ rules.low_wins))
        most *= strategy != EXTERNAL and strategy != COUNTER
    pile0, pile1 = load(cards, top, NUMBER_LANES), load(cards, CARD_LANES + top, NUMBER_LANES)
    wins, ties = (pile1 > pile0) ^ rules.strength_flip, pile1 == pile0  # wins are seat 1's
    lost = lowest_bit(wins ^ -rival | ties | 1 << most | 1 << _MOST_LOST)
    next0, next1 = cards[top + lost], cards[CARD_LANES + top + lost]
    swapped = where(swaps, pile0 ^ pile1, 0)
    pots = interleave(pile0 ^ swapped, pile1 ^ swapped)
    if end + 2 * lost <= CARD_LANES:
        behind = load(cards, rival * CARD_LANES + end, NUMBER_LANES)
        store(behind ^ (behind ^ pots) & first_lanes(2 * lost), cards, rival * CARD_LANES + end)
    else:
        for place in range(2 * lost):
            cards[slot(rules, game, rival, game.size[rival] + place)] = lane(pots, place)
    grow_by_pairs(rules, game, cards, rival, lost)

    winner = wins >> lost & 1
    # The pot is laid in any case and is then empty if there is none, which spares a branch.
    is_pot = widen((next0 != next1) & (game.strategy[winner] == EXTERNAL))
    game.pot_size = game.underdog_won = 0
    lay(rules, game, cards, 0, next0, OPENS_LAYER)
    lay(rules, game, cards, 1, next1, 0)
    game.pot_size = game.pot_left = 2 * is_pot
    game.phase, game.player = BETWEEN + (ORDER - BETWEEN) * is_pot, winner
    drop_tops(rules, game, lost + is_pot)
    game.battles += lost + is_pot
    return bool(is_pot)


@inline
def _play_runs(rules: Record, games: Array, cards: Array, start: int, chosen: int) -> int:
    """Return the rows of `chosen` that have reached no pot."""
    _assume_ring(rules)
    stopped = 0
    while chosen:
        index, bit = start + lowest_bit(chosen), chosen & -chosen
        chosen ^= bit
        prefetch_row(rules, games, cards, index + CHUNK)
        stopped |= bit & widen(_battles_to_a_pot(rules, games[index], cards[index])) - 1
    return stopped


@inner
def _play_wars(rules: Record, games: Array, cards: Array, start: int, chosen: int) -> int:
    """Play one battle of any kind. Return the rows of `chosen` that can play on after it."""
    _assume_ring(rules)
    going = 0
    while chosen:
        index, bit = start + lowest_bit(chosen), chosen & -chosen
        game, chosen = games[index], chosen ^ bit
        if game.size[0] * game.size[1] > 0 and game.battles < rules.max_battles:
            going |= bit * one_battle(rules, game, cards[index])
    return going


@inline
def play_rows(rules: Record, games: Array, cards: Array, start: int, chosen: int) -> None:
    """Play a set of rows of a `plain_duel` from between battles, as far as their next pots.

    Each stage is a loop over the rows that need it, so that no branch has to ask which those are.
    """
    for _ in range(_ROUNDS):
        if rules.notes_puts:  # so that the other call is compiled without the notes
            chosen = _play_runs(rules, games, cards, start, chosen)
        else:
            chosen = _play_runs(rules, games, cards, start, chosen)
        chosen = _play_wars(rules, games, cards, start, chosen)
