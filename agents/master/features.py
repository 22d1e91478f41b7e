"""The inputs that all actions of a decision share. They read only what its seat knows."""

import numpy as np

from war_env.agents.master import forecast as ahead
from war_env.agents.master import inputs
from war_env.agents.master.bags import count_of, one, strongest
from war_env.agents.master.forecast import MOST_SEATS, append, cards_left, lay_out, run_to
from war_env.agents.master.inputs import CARDS, FEW, STEPS, flag, level, note, note_change
from war_env.engine.compiler import inline, inner, shared, stack_array
from war_env.engine.rules.contest import strength
from war_env.engine.rules.payoffs import cards_of
from war_env.engine.rules.piles import prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import PLAY, Array, Record


@inline
def _pot_of(rules: Record, game: Record, cards: Array) -> int:
    pot = 0
    for index in range(game.pot_size):
        pot += one(strength(rules, pot_rank(rules, cards, index))) * in_pot(
            rules, game, cards, index
        )
    return pot


@inner
def prisoners_of(rules: Record, game: Record, cards: Array, own: bool) -> int:
    """Those of the deciding seat, or of all its rivals."""
    bag = 0
    for seat in range(rules.players):
        for index in range(game.prisoners[seat] * ((seat == game.player) == own)):
            bag += one(strength(rules, prisoner_at(rules, cards, seat, index)))
    return bag


@inner
def best_top(rules: Record, sketch: Array, me: int, own: bool) -> int:
    best = 0
    for seat in range(rules.players):
        if (seat == me) == own and cards_left(sketch, seat):
            best = max(best, strongest(sketch[sketch[ahead.NEXT + seat]]))
    return best


@inline
def shortest_rival(rules: Record, sketch: Array, me: int) -> int:
    """The size of the shortest pile that is left, or 0."""
    shortest = rules.deck_size + 1
    for seat in range(rules.players):
        if seat != me and cards_left(sketch, seat):
            shortest = min(shortest, cards_left(sketch, seat))
    return shortest * (shortest <= rules.deck_size)


@inline
def note_short_piles(
    rules: Record, sketch: Array, me: int, block: int, notes: Array, amounts: Array
) -> None:
    own, rival = cards_left(sketch, me), shortest_rival(rules, sketch, me)
    note(notes, amounts, block + min(own, FEW - 1), 1.0 * (own < FEW))
    note(notes, amounts, block + FEW + min(rival, FEW - 1), 1.0 * (rival < FEW))


@inner
def _note_moment(
    rules: Record, sketch: Array, me: int, moment: int, notes: Array, amounts: Array
) -> None:
    size = min(cards_left(sketch, me), rules.deck_size)
    note(notes, amounts, inputs.SHARE + moment, 4 * (size / rules.deck_size - 1 / rules.players))
    flag(notes, amounts, inputs.SHARE_STEP + moment * STEPS + size * (STEPS - 1) // rules.deck_size)
    note_short_piles(rules, sketch, me, inputs.SHORT + moment * 2 * FEW, notes, amounts)


@inner
def _note_rivals(rules: Record, game: Record, seen: Array, notes: Array, amounts: Array) -> None:
    for seat in range(rules.players):
        if seat != game.player:
            block, own = inputs.RIVALS, cards_of(game, seat)
            for other in range(rules.players):
                richer = cards_of(game, other) * MOST_SEATS + other > own * MOST_SEATS + seat
                block += 4 * (richer and other != game.player)
            note(notes, amounts, block, 4 * own / rules.deck_size)
            for below in range(min(3, rules.top_rank)):
                count = count_of(seen[seat], rules.top_rank - below)
                note(notes, amounts, block + 1 + below, count / 2)


@inner
def _note_prisoners(
    rules: Record, game: Record, cards: Array, sketch: Array, notes: Array, amounts: Array
) -> None:
    own, others = prisoners_of(rules, game, cards, True), prisoners_of(rules, game, cards, False)
    note_change(rules, notes, amounts, inputs.PRISONERS, 0, own)
    note_change(rules, notes, amounts, inputs.PRISONERS + CARDS, 0, others)
    own_top = best_top(rules, sketch, game.player, True)
    rival_top = best_top(rules, sketch, game.player, False)
    flag(notes, amounts, inputs.TOPS + level(rules, own_top))
    flag(notes, amounts, inputs.TOPS + CARDS + level(rules, rival_top))
    flag(notes, amounts, inputs.TOPS + 2 * CARDS + level(rules, strongest(others)))


@inline
def _certainty(rules: Record, game: Record, sketch: Array, sure: int) -> int:
    """The rivals' next cards lie there already (0), or come from pots that are sure (1), that
    depend on orders yet to be chosen (2), or on unseen cards (3)."""
    won_at = unseen = 0
    for seat in range(rules.players):
        unseen += game.unseen[seat]
        if seat != game.player and cards_left(sketch, seat):
            won_at = max(won_at, sketch[sketch[ahead.NEXT + seat] + ahead.WON_AT])
    if won_at == ahead.FIXED and best_top(rules, sketch, game.player, False):
        return 0
    return 3 if unseen else 1 + (won_at > ahead.LATER + sure)


@shared
def note_position(
    rules: Record, game: Record, cards: Array, sketch: Array, notes: Array, amounts: Array
) -> tuple[int, int]:
    """Leaves `sketch` at the place of the action. Returns the pot, and the place's certainty."""
    me, seen, all_seen, seats, unseen = game.player, stack_array(MOST_SEATS, np.int64), 0, 0, 0
    for index in range(ahead.NEXT):
        sketch[index] = 0
    pot = 0 if game.phase == PLAY else _pot_of(rules, game, cards)
    for seat in range(rules.players):
        seen[seat] = lay_out(rules, game, cards, seat, sketch) + pot * (seat == me)
        all_seen, unseen = all_seen + seen[seat], max(unseen, game.unseen[seat])
        seats += cards_of(game, seat) > 0
    place = 0 if game.phase == PLAY else cards_left(sketch, me)
    shortest = shortest_rival(rules, sketch, me)
    lead = min(max(cards_left(sketch, me) - shortest + inputs.LEADS // 2, 0), inputs.LEADS - 1)
    append(sketch, me, pot, game.pot_left * (pot != 0), ahead.NOW)
    sketch[ahead.MINE] = mine = seen[me]

    notes[inputs.COUNT] = 0
    flag(notes, amounts, inputs.PHASE + game.phase)
    flag(notes, amounts, inputs.SEATS + seats)
    flag(notes, amounts, inputs.UNSEEN_CARDS + min((unseen + 3) >> 2, FEW - 1))
    flag(notes, amounts, inputs.POT_CARDS + min(game.pot_left, 11))
    flag(notes, amounts, inputs.LEAD + lead)
    for card in range(1, rules.top_rank + 1):
        surplus = rules.players * count_of(mine, card) - count_of(all_seen, card)
        note(notes, amounts, inputs.HOLDINGS + level(rules, card), surplus / (2 * rules.players))
    if rules.players > 2:
        _note_rivals(rules, game, seen, notes, amounts)
    if rules.prisoners:
        _note_prisoners(rules, game, cards, sketch, notes, amounts)

    _note_moment(rules, sketch, me, 0, notes, amounts)
    for moment in range(1, 3):
        run_to(rules, sketch, me, min(shortest, place) if moment == 1 else place, False)
        block = inputs.HOLDINGS + moment * CARDS
        note_change(rules, notes, amounts, block, mine, sketch[ahead.MINE])
        _note_moment(rules, sketch, me, moment, notes, amounts)
        mine = sketch[ahead.MINE]
        for below in range(2 * (moment == 1)):
            count = count_of(mine, max(rules.top_rank - below, 0))
            flag(notes, amounts, inputs.BEST + below * FEW + min(count, FEW - 1))
    certainty = _certainty(rules, game, sketch, shortest)
    flag(notes, amounts, inputs.CERTAINTY + certainty)
    return pot, certainty
