"""One battle, from its first cards to the forfeits: who wins the pot."""

from war_env.engine.compiler import count_bits, inline, inner, lowest_bit, shared
from war_env.engine.rules.blanks import reveal_top
from war_env.engine.rules.contest import NO_CARDS, forces_war, is_war, leaders_of, turn_up
from war_env.engine.rules.piles import (
    card_at,
    drawable,
    held,
    holders,
    prisoner_at,
    release,
    reshuffle,
)
from war_env.engine.rules.pot import lay, mark
from war_env.engine.rules.seats import at_most_one, clockwise, has
from war_env.engine.state import (
    BORROW,
    DRAW,
    FACE_DOWN,
    FORFEITED,
    LAST_CARD,
    LOSE,
    OPENS_LAYER,
    RESTART,
    SHORT_WAR,
    TIED,
    WAS_PRISONER,
    Array,
    Record,
)

# How a battle can end without a winner.
STALEMATE, START_OVER = -1, -2


@inline
def draw(rules: Record, game: Record, cards: Array, seat: int) -> int:
    """A seat's next card: from the pile or, with nothing to draw, its weakest prisoner."""
    if game.size[seat] == 0:
        if drawable(rules, game, seat) == 0:
            return release(rules, game, cards, seat, prisoner_at(rules, cards, seat, 0))
        reshuffle(rules, game, cards, seat)
    if game.unseen[seat]:
        if game.blind:
            reveal_top(rules, game, cards, seat)
        game.unseen[seat] -= 1
    rank = card_at(rules, game, cards, seat, 0)
    game.top[seat] = (game.top[seat] + 1) & (rules.ring - 1)
    game.size[seat] -= 1
    return rank


@inline
def _lender(rules: Record, game: Record, borrower: int) -> int:
    richest = borrower
    for steps in range(1, rules.players):
        seat = clockwise(rules, borrower, steps)
        if held(rules, game, seat) > held(rules, game, richest):
            richest = seat
    return richest


@inner
def _lay_cards(
    rules: Record, game: Record, cards: Array, seats: int, marks: int, borrowed: bool
) -> int:
    """Each of `seats` lays a card. Returns those whose card matters to a special rule:
    a jack if the cards lie face down, else one that forces a war."""
    noted = 0
    for seat in range(rules.players):
        if has(seats, seat):
            rank = draw(rules, game, cards, _lender(rules, game, seat) if borrowed else seat)
            lay(rules, game, cards, seat, rank, marks)
            noted |= (rank == rules.ranks - 3 if marks else forces_war(rules, rank)) << seat
            if not marks:
                game.face_up[seat] = rank
    return noted


@inline
def _close_layer(rules: Record, game: Record, cards: Array, first: int) -> None:
    if game.pot_size > first:
        mark(rules, cards, first, OPENS_LAYER)


@inline
def _holding(rules: Record, game: Record, seats: int, count: int) -> int:
    """Those of `seats` who hold at least `count` cards."""
    enough = 0
    for seat in range(rules.players):
        enough |= (held(rules, game, seat) >= count) << seat
    return seats & enough


@inline
def _strongest(rules: Record, game: Record, seats: int) -> int:
    contest = NO_CARDS
    for seat in range(rules.players):
        if has(seats, seat):
            contest = turn_up(rules, contest, seat, game.face_up[seat])
    return leaders_of(rules, contest)


@inline
def _round_of_war(rules: Record, game: Record, cards: Array, fighters: int) -> tuple[int, int, int]:
    """Lay one round. Returns the fighters left, who laid a jack face down, who forces a war."""
    jacks = forcers = 0
    if rules.out_of_cards == SHORT_WAR:
        fighters &= holders(rules, game)
        if at_most_one(fighters):
            return fighters, jacks, forcers
    saves_a_card = rules.out_of_cards == LAST_CARD or rules.out_of_cards == SHORT_WAR
    if saves_a_card and not fighters & holders(rules, game):
        return 0, jacks, forcers
    for layer in range(rules.face_down + 1):
        marks = FACE_DOWN if layer < rules.face_down else 0
        able = _holding(rules, game, fighters, 2 if saves_a_card and marks else 1)
        if rules.out_of_cards == LOSE:
            fighters = able
            if at_most_one(fighters):
                break
        first = game.pot_size
        noted = _lay_cards(rules, game, cards, able, marks, False)
        if rules.out_of_cards == BORROW and able != fighters:
            spare = 0
            for seat in range(rules.players):
                spare += held(rules, game, seat)
            if spare >= count_bits(fighters ^ able):
                noted |= _lay_cards(rules, game, cards, fighters ^ able, marks, True)
            else:
                fighters = able
        _close_layer(rules, game, cards, first)
        if marks:
            jacks |= noted
        else:
            forcers = noted
        if at_most_one(fighters):
            break
    return fighters, jacks, forcers


@inner
def _underdog(rules: Record, game: Record, favourite: int, underdogs: int) -> int:
    best = _strongest(rules, game, underdogs)
    steps = 1
    while not has(best, clockwise(rules, favourite, steps)):
        steps += 1
    game.underdog_won = True
    return clockwise(rules, favourite, steps)


@shared
def fight_war(rules: Record, game: Record, cards: Array, forcers: int) -> int:
    fighters = game.contenders
    jacks = 0
    all_fight = False
    while True:
        if not all_fight:
            leaders = _strongest(rules, game, fighters)
            if not is_war(leaders, forcers != 0):
                underdogs = jacks & fighters & ~leaders
                if rules.underdog and underdogs:
                    return _underdog(rules, game, lowest_bit(leaders), underdogs)
                return lowest_bit(leaders)
            if rules.war_players == TIED and not forcers:
                fighters = leaders
        game.wars += 1
        needs_whole_round = rules.out_of_cards == RESTART or rules.out_of_cards == DRAW
        if needs_whole_round and _holding(rules, game, fighters, rules.face_down + 1) != fighters:
            return START_OVER if rules.out_of_cards == RESTART else STALEMATE
        fighters, jacks, forcers = _round_of_war(rules, game, cards, fighters)
        all_fight = fighters == 0
        if all_fight:
            fighters = holders(rules, game)
        if at_most_one(fighters):
            return lowest_bit(fighters) if fighters else STALEMATE


@inline
def fight(rules: Record, game: Record, cards: Array) -> int:
    """Fight a battle whose openings are chosen. Returns the winner, STALEMATE or START_OVER."""
    game.battles += 1
    forcers = with_prisoner = 0
    contest = NO_CARDS
    openers = game.contenders
    while openers:
        seat = lowest_bit(openers)
        openers &= openers - 1
        if game.choice[seat]:
            rank, marks = release(rules, game, cards, seat, game.choice[seat]), WAS_PRISONER
            with_prisoner |= 1 << seat
            game.choice[seat] = 0
        else:
            rank, marks = draw(rules, game, cards, seat), 0
        lay(rules, game, cards, seat, rank, marks)
        game.face_up[seat] = rank
        forcers |= forces_war(rules, rank) << seat
        contest = turn_up(rules, contest, seat, rank)
    mark(rules, cards, 0, OPENS_LAYER)

    leaders = leaders_of(rules, contest)
    if is_war(leaders, forcers != 0):
        winner = fight_war(rules, game, cards, forcers)
    else:
        winner = lowest_bit(leaders)
    forfeiting = with_prisoner & ~(1 << winner) if winner >= 0 else 0
    if forfeiting:
        first = game.pot_size
        while forfeiting:
            seat = lowest_bit(forfeiting)
            forfeiting &= forfeiting - 1
            if drawable(rules, game, seat):
                lay(rules, game, cards, seat, draw(rules, game, cards, seat), FORFEITED)
        _close_layer(rules, game, cards, first)
    return winner
