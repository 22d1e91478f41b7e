"""Starting a game, and starting over."""

import numpy as np

from war_env.engine.compiler import HAS_VBMI2, count_bits, inline, inner, kernel
from war_env.engine.rng import fold_in, shuffle
from war_env.engine.rules.piles import card_at, prisoner_at
from war_env.engine.rules.pot import pot_rank
from war_env.engine.rules.seats import everyone, has
from war_env.engine.state import BETWEEN, COLOURS, DEALT, NOBODY, Array, Record


@inner
def _give_pile(
    rules: Record, game: Record, cards: Array, seat: int, start: int, count: int
) -> None:
    """Make `count` cards of the plan section, from `start`, all that a seat has."""
    for place in range(count):
        cards[seat * rules.ring + place] = cards[rules.plan_at + start + place]
    game.size[seat] = game.unseen[seat] = count
    game.top[seat] = game.won[seat] = game.prisoners[seat] = game.choice[seat] = 0


@inner
def _deal_out(rules: Record, game: Record, cards: Array, count: int, seats: int) -> None:
    shuffle(game, cards, rules.plan_at, count)
    each = count // count_bits(seats)
    start, spare = 0, count % count_bits(seats) if rules.leftovers == DEALT else 0
    for seat in range(rules.players):
        share = each + (spare > 0) if has(seats, seat) else 0
        spare -= has(seats, seat)
        _give_pile(rules, game, cards, seat, start, share)
        start += share


@inline
def _lay_out_deck(rules: Record, cards: Array, parts: int) -> int:
    """Copy one of the deck's equal `parts` to the plan section, and return its size."""
    for place in range(rules.deck_size // parts):
        cards[rules.plan_at + place] = rules.deck[place * parts]
    return rules.deck_size // parts


@inner
def clear_table(rules: Record, game: Record) -> None:
    """Reset everything about a game but its cards, its RNG keys and who plays it."""
    game.phase = BETWEEN
    game.player = game.landmark_battles = game.landmark_sign = NOBODY
    game.battles = game.wars = game.shuffles = game.outcome = game.period = 0
    game.pot_size = game.pot_left = game.cards_put = game.ordered = game.sharers = 0
    game.blind = game.turned = game.turned_used = game.wants_card = 0
    game.contenders = everyone(rules)
    game.known_mix = game.contenders if rules.split == COLOURS else 0


@kernel(vectorize=HAS_VBMI2)  # only AVX-512 has the 64-bit multiplication that the RNG needs
def deal(
    rules: Record, game: Record, cards: Array, stream: np.uint64, index: int, given: Array
) -> None:
    """Start game number `index` of a stream.

    `given` is empty, or a deal: each seat's ranks from the top, ended by a 0.
    """
    key = fold_in(stream, index)
    game.shuffle_key = fold_in(key, 0)
    game.strategy_key = fold_in(key, 1)
    clear_table(rules, game)
    if len(given) and given[0]:
        position = 0
        for seat in range(rules.players):
            count = 0
            while given[position + count]:
                cards[rules.plan_at + count] = given[position + count]
                count += 1
            _give_pile(rules, game, cards, seat, 0, count)
            position += count + 1
    elif rules.split == COLOURS:
        for seat in range(rules.players):
            count = _lay_out_deck(rules, cards, 2)
            shuffle(game, cards, rules.plan_at, count)
            _give_pile(rules, game, cards, seat, 0, count)
    else:
        count = _lay_out_deck(rules, cards, 1)
        _deal_out(rules, game, cards, count, game.contenders)


@inner
def restart(rules: Record, game: Record, cards: Array) -> None:
    """Shuffle all cards in play and share them out among this battle's contenders."""
    end = rules.plan_at
    for seat in range(rules.players):
        for place in range(game.size[seat] + game.won[seat]):
            cards[end] = card_at(rules, game, cards, seat, place)
            end += 1
        for index in range(game.prisoners[seat]):
            cards[end] = prisoner_at(rules, cards, seat, index)
            end += 1
    for index in range(game.pot_size):
        cards[end] = pot_rank(rules, cards, index)
        end += 1
    game.pot_left = 0
    _deal_out(rules, game, cards, end - rules.plan_at, game.contenders)
    game.known_mix = game.cards_put = 0
    game.shuffles += 1
