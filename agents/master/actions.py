"""The inputs of each action: what its card meets, and what is won and lost around that place."""

import numpy as np

from war_env.agents.master import forecast as ahead
from war_env.agents.master import inputs
from war_env.agents.master.bags import count_of, one, strongest, weakest
from war_env.agents.master.features import best_top, note_position, note_short_piles, prisoners_of
from war_env.agents.master.forecast import (
    LOG,
    LOG_WIDTH,
    SKETCH_SIZE,
    STATE_SIZE,
    cards_left,
    run_to,
)
from war_env.agents.master.inputs import CARDS, ROLES, SIGNS, flag, level, note, note_change, sign
from war_env.engine.compiler import inline, inner, shared, stack_array
from war_env.engine.rules.contest import strength
from war_env.engine.rules.phases import write_mask
from war_env.engine.state import CAPTURE, ORDER, PLAY, Array, Record

# What `describe` says of the legal actions: how many, each one, and where its notes begin.
OPTIONS, OPTION, START = 0, 1, 1 + CARDS
OPTIONS_SIZE = START + CARDS + 1


@inline
def _note_meeting(
    rules: Record, sketch: Array, log: int, block: int, notes: Array, amounts: Array
) -> None:
    role, own, bag = sketch[log + ahead.ROLE], sketch[log], sketch[log + ahead.RIVAL_BAG]
    flag(notes, amounts, block + role * CARDS + level(rules, own))
    rival = level(rules, sketch[log + ahead.RIVAL_CARD])
    flag(notes, amounts, block + (ROLES + role) * CARDS + rival)
    signs = sign(own, strongest(bag)) * SIGNS + sign(own, weakest(bag))
    is_open = sketch[log + ahead.RIVAL_WON_AT] != ahead.FIXED
    index = block + 2 * ROLES * CARDS + (2 * role + is_open) * SIGNS * SIGNS + signs
    note(notes, amounts, index, 1.0 * (own > 0 and rival > 0))


@inline
def _note_tie(
    rules: Record, sketch: Array, place: int, block: int, notes: Array, amounts: Array
) -> None:
    """Who could tie at this place with another card of a bag, how that war would end, and the
    best card that its loser would have in it."""
    log, reach = LOG + LOG_WIDTH * place, LOG_WIDTH * (rules.face_down + 1)
    own, rival = sketch[log + ahead.OWN_CARD], sketch[log + ahead.RIVAL_CARD]
    mine = count_of(sketch[log + ahead.OWN_BAG], rival) > 0
    theirs = count_of(sketch[log + ahead.RIVAL_BAG], own) > 0
    if own == rival or not (mine or theirs) or sketch[log + ahead.ROLE] == ahead.FACE_DOWN:
        return
    own_best = rival_best = 0
    for later in range(log + LOG_WIDTH, log + reach + 1, LOG_WIDTH):
        own_best = max(own_best, sketch[later + ahead.OWN_CARD])
        rival_best = max(rival_best, sketch[later + ahead.RIVAL_CARD])
    own_bag, rival_bag = sketch[log + reach + ahead.OWN_BAG], sketch[log + reach + ahead.RIVAL_BAG]
    result = sign(strongest(own_bag), strongest(rival_bag))
    lost = level(rules, max(rival_best, rival) if result == 2 else max(own_best, own))
    flag(notes, amounts, block + (theirs * SIGNS + result) * CARDS + lost)


@inner
def _note_outcome(
    rules: Record,
    game: Record,
    sketch: Array,
    certainty: int,
    notes: Array,
    amounts: Array,
) -> None:
    me, first, mine = game.player, sketch[ahead.PLACE], sketch[ahead.MINE]
    size, reach, playing = cards_left(sketch, me), rules.face_down + 1, game.phase == PLAY
    own_places = max(game.pot_left, 2)
    run_to(rules, sketch, me, first + own_places + reach, True)
    stop = sketch[ahead.PLACE]
    for place in range(first, min(first + inputs.WINDOW, stop)):
        block = inputs.PLACES + (playing * inputs.WINDOW + place - first) * inputs.MEETING
        _note_meeting(rules, sketch, LOG + LOG_WIDTH * place, block, notes, amounts)
    for place in range(max(first - reach, 0), min(first + inputs.WINDOW, stop - reach)):
        _note_tie(rules, sketch, place, inputs.TIES + certainty * 2 * SIGNS * CARDS, notes, amounts)
    block = inputs.GAINS + (inputs.CERTAINTIES if playing else certainty) * (CARDS + 1)
    note_change(rules, notes, amounts, block, mine, sketch[ahead.MINE])
    note(notes, amounts, block + CARDS, (cards_left(sketch, me) - size) / 4)
    note_short_piles(rules, sketch, me, inputs.LEFT, notes, amounts)


@inner
def _open_with(
    rules: Record,
    game: Record,
    cards: Array,
    sketch: Array,
    prisoner: int,
    notes: Array,
    amounts: Array,
) -> None:
    me = game.player
    if prisoner:
        top = sketch[ahead.NEXT + me] = sketch[ahead.NEXT + me] - 1
        sketch[top], sketch[top + ahead.WON_AT] = one(prisoner), ahead.FIXED
        sketch[ahead.MINE] += one(prisoner)
    own, threat = best_top(rules, sketch, me, True), prisoners_of(rules, game, cards, False)
    signs = sign(own, best_top(rules, sketch, me, False)) * SIGNS + sign(own, strongest(threat))
    index = inputs.THREAT + (prisoner > 0) * SIGNS * SIGNS + signs
    note(notes, amounts, index, 1.0 * (own > 0))


@inline
def _put_first(sketch: Array, me: int, card: int, rest: int, count: int) -> None:
    top = sketch[ahead.NEXT + me]
    sketch[top], sketch[top + ahead.WON_AT] = one(card), ahead.FIXED
    for index in range(top + 1, top + count):
        sketch[index] = rest


@shared
def describe(
    rules: Record, game: Record, cards: Array, options: Array, notes: Array, amounts: Array
) -> None:
    """List the legal actions of the deciding seat in `options`, and note the inputs."""
    sketch, state = stack_array(SKETCH_SIZE, np.int64), stack_array(STATE_SIZE, np.int64)
    mask, count = stack_array(CARDS, np.int8), 0
    write_mask(rules, game, cards, game.player, mask)
    pot, certainty = note_position(rules, game, cards, sketch, notes, amounts)
    for index in range(STATE_SIZE):
        state[index] = sketch[index]
    for action in range(rules.top_rank + 1):
        options[OPTION + count] = action
        count += mask[action]
    for option in range(count):
        options[START + option] = notes[inputs.COUNT]
        card = strength(rules, options[OPTION + option])
        for index in range(STATE_SIZE):
            sketch[index] = state[index]
        flag(notes, amounts, inputs.ACTION + game.phase * CARDS + level(rules, card))
        if game.phase == PLAY:
            _open_with(rules, game, cards, sketch, card, notes, amounts)
        else:
            rest = pot - one(card) * (card > 0)
            flag(notes, amounts, inputs.REST + level(rules, strongest(rest)))
            flag(notes, amounts, inputs.REST + CARDS + level(rules, weakest(rest) if rest else 0))
            if game.phase == ORDER and not sketch[ahead.ENDED]:
                _put_first(sketch, game.player, card, rest, game.pot_left)
        if game.phase != CAPTURE:
            _note_outcome(rules, game, sketch, certainty, notes, amounts)
    options[OPTIONS], options[START + count] = count, notes[inputs.COUNT]
