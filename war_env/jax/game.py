"""The rules of War as pure functions. Tests hold them equal to the engine at every step.

Under `vmap` every branch runs, so nothing here branches on a game. Each function has an effect
only in its own phase, and rank 0, which is no card, moves nothing. The `rules` are static, and
their branches cost nothing.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from war_env.engine.state import BETWEEN, CAPTURE, FIGHT, ORDER, OVER, PLAY, TWO
from war_env.ruleset import MAX_ACTIONS, Rules

# The fields of `Rules` that can have any value here. All others must have their default.
FIELDS = (
    *("players", "ranks", "suits", "jokers", "split", "leftovers", "face_down", "low_wins"),
    *("automatic_war", "underdog", "weakest_beats_strongest", "prisoners", "secret_order"),
    *("max_battles", "at_limit"),
)
WORD = 1 << 30  # the battles left take two numbers, since JAX has 32 bits by default


class Game(NamedTuple):
    """One position, hidden cards included. What the rules have no use for is None."""

    phase: Array
    player: Array  # who is to decide
    piles: Array  # (players, deck): ranks from the top, then zeros
    sizes: Array  # (players,): of the piles
    unseen_sizes: Array  # (players,): the cards on top of each pile that were never shown
    unseen: Array  # (ranks,): how many of each rank were never shown
    pot: Array  # (ranks,): how many of each rank
    pot_size: Array
    layers: Array  # laid in this battle
    sharers: Array  # (players,): who began this battle, and in the end who shares the payoff
    battles_left: Array  # (2,): its quotient and remainder by WORD
    won: Any = None  # (players, ranks): the cards set aside
    jacks: Any = None  # (players,): who has hidden a jack in this round of war
    # With prisoners:
    prisoners: Any = None  # (players, ranks)
    laid: Any = None  # (players, ranks): in this battle
    picks: Any = None  # (players,): the prisoner that each opens this battle with, or 0
    # Under `secret_order`:
    packets: Any = None  # as `piles`, but each packet is sorted from its highest rank down
    below: Any = None  # (players, deck): how many cards of the same packet lie below each
    ordered: Any = None  # cards of this pot that are under the pile
    # With a history, the cards put under piles, latest first:
    history: Any = None
    history_seats: Any = None
    public_history: Any = None  # with each packet sorted


# Cards


def numbers(rules: Rules, start: int, stop: int) -> np.ndarray:
    """Return a range in the type of all ranks and counts, which is as narrow as the deck allows."""
    return np.arange(start, stop, dtype=np.int8 if rules.deck_size < 128 else np.int16)


def all_ranks(rules: Rules) -> np.ndarray:
    return numbers(rules, 1, rules.top_rank + 1)


def all_places(rules: Rules) -> np.ndarray:
    return numbers(rules, 0, rules.deck_size)


def is_seat(rules: Rules, seat: Array) -> Array:
    return numbers(rules, 0, rules.players) == seat


def of_seat(rows: Array, seat: Array) -> Array:
    """Return `rows[seat]`, as a sum. XLA vectorises that, and not an index."""
    seat = seat.reshape(seat.shape + (1,) * (rows.ndim - 1))
    return functools.reduce(jnp.add, (row * (seat == own) for own, row in enumerate(rows)))


def one_hot(rules: Rules, cards: Array) -> Array:
    return cards[..., None] == all_ranks(rules)


def strength(rules: Rules, cards: Any) -> Array:
    """Return each rank's place from the weakest up. It also turns a strength back into a rank."""
    is_reversed = (cards > 0) & (cards <= rules.ranks)
    return jnp.where(is_reversed, rules.ranks + 1 - cards, cards) if rules.low_wins else cards


def least_strength(rules: Rules, counts: Array) -> Array:
    return jnp.where(counts > 0, strength(rules, all_ranks(rules)), MAX_ACTIONS).min(-1)


def held(rules: Rules, game: Game) -> Array:
    return game.sizes + game.prisoners.sum(1) if rules.prisoners else game.sizes


def cards_of(rules: Rules, game: Game) -> Array:
    """Return each seat's cards, with those set aside and a pot that it has just won."""
    has_pot = is_seat(rules, game.player) & ((game.phase == CAPTURE) | (game.phase == ORDER))
    return (
        held(rules, game) + has_pot * game.pot_size + (0 if game.won is None else game.won.sum(1))
    )


def replace(game: Game, **fields: Any) -> Game:
    """Return a game with new fields. They keep their types, which a loop insists on."""
    cast = {name: jnp.asarray(new, getattr(game, name).dtype) for name, new in fields.items()}
    return game._replace(**cast)


def shift(rows: Array, by: int) -> Array:
    """Move each row toward its end, or for a negative `by` its start, and fill up with zeros."""
    padding = [(0, 0, 0)] * (rows.ndim - 1) + [(by, -by, 0)]
    return lax.pad(rows, jnp.zeros((), rows.dtype), padding)


def _insert(row: Array, start: Any, stop: Any, rank: Array) -> Array:
    """Add a rank to `row[start:stop]`, which is sorted from the highest down. The rest moves."""
    places, before = np.arange(row.shape[-1]), shift(row, 1)
    moves = (places >= stop) | ((places >= start) & (row < rank))
    is_first = (places == start) | ((places <= stop) & (before >= rank))
    return jnp.where(moves & (rank > 0), jnp.where(is_first, rank, before), row)


# Dealing


def shuffled_piles(rules: Rules, key: Array) -> Array:
    deck = all_ranks(rules).repeat(rules.copies)
    if rules.split == "colours":
        halves = jax.random.permutation(key, deck.reshape(-1, 2).T, axis=1, independent=True)
        return jnp.pad(halves, ((0, 0), (0, rules.deck_size // 2)))
    each, spare = divmod(rules.deck_size, rules.players)
    shares = each + (np.arange(rules.players) < spare * (rules.leftovers == "dealt"))
    hands = jnp.split(jax.random.permutation(key, deck), shares.cumsum())[:-1]
    return jnp.stack([jnp.pad(hand, (0, rules.deck_size - len(hand))) for hand in hands])


def new_game(rules: Rules, piles: Array, history: int) -> Game:
    """Return the game before its first battle."""
    zeros = functools.partial(jnp.zeros, dtype=all_ranks(rules).dtype)
    seats, ranks, zero = rules.players, rules.top_rank, zeros(())
    sizes = (piles > 0).sum(1, dtype=zero.dtype)
    optional = {}
    if rules.winnings == "aside":
        optional["won"] = zeros((seats, ranks))
    if rules.underdog:
        optional["jacks"] = jnp.zeros(seats, bool)
    if rules.prisoners:
        optional |= dict.fromkeys(("prisoners", "laid"), zeros((seats, ranks)))
        optional["picks"] = zeros(seats)
    if rules.secret_order:
        optional |= {"packets": zeros(piles.shape), "below": zeros(piles.shape), "ordered": zero}
    if history:
        # A rival's unfinished secret order is not shown, and must push nothing out.
        row = zeros(history + rules.deck_size * rules.secret_order)
        optional |= {"history": row, "history_seats": row}
        optional["public_history"] = row if rules.secret_order else None
    return Game(
        phase=zero + BETWEEN,
        player=zero,
        piles=piles.astype(zero.dtype),
        sizes=sizes,
        unseen_sizes=sizes,
        unseen=jnp.array(rules.copies, zero.dtype),
        pot=zeros(ranks),
        pot_size=zero,
        layers=zero,
        sharers=jnp.ones(seats, bool),
        battles_left=jnp.array(divmod(rules.max_battles, WORD), jnp.int32),
        **optional,
    )


# Decisions


def openings(game: Game) -> Array:
    """Return what each seat may open a battle with: the top of its pile, and its prisoners."""
    return jnp.concatenate([game.sizes[:, None], game.prisoners], axis=1) > 0


def capturable(game: Game) -> Array:
    return (game.pot - of_seat(game.laid, game.player)) * (game.phase == CAPTURE)


def legal_actions(rules: Rules, game: Game) -> Array:
    """Return the mask of the seat to decide, or action 0 alone if the game is over."""
    cards = game.pot * (game.phase == ORDER) + (capturable(game) if rules.prisoners else 0)
    mask = jnp.append(game.phase != ORDER, cards > 0)
    if rules.prisoners:
        mask = jnp.where(game.phase == PLAY, of_seat(openings(game), game.player), mask)
    return mask


def _ask_for_opening(rules: Rules, game: Game, when: Array, first: Any) -> Game:
    """Pass the turn to the next seat from `first` that has a choice, or start the fight."""
    seats, nobody = numbers(rules, 0, rules.players), rules.players
    chooser = jnp.where((openings(game).sum(1) > 1) & (seats >= first), seats, nobody).min()
    phase = jnp.where(when, jnp.where(chooser < nobody, PLAY, FIGHT), game.phase)
    return replace(game, phase=phase, player=jnp.where(when, chooser % nobody, game.player))


def _put_under(rules: Rules, game: Game, rank: Array) -> Game:
    """Move a card from the pot under its winner's pile."""
    puts, places = rank > 0, all_places(rules)
    card, end = is_seat(rules, game.player)[:, None] * rank, game.sizes[:, None]
    is_last = puts & (game.pot_size == 1)
    if game.history is not None:
        seats = _insert(game.history_seats, 0, 0, (game.player + 1) * puts)
        game = replace(game, history=_insert(game.history, 0, 0, rank), history_seats=seats)
    if game.public_history is not None:
        game = replace(game, public_history=_insert(game.public_history, 0, game.ordered, rank))
    if rules.secret_order:
        start = end - game.ordered
        earlier = (card > 0) & (places >= start) & (places < end)
        is_mixed = (earlier & (game.packets != card)).any()  # cards of one rank hide nothing
        game = replace(
            game,
            packets=_insert(game.packets, start, end, card),
            below=jnp.where(earlier & is_mixed, end - places, game.below),
            ordered=(game.ordered + puts) * ~is_last,
        )
    return replace(
        game,
        piles=jnp.where(places == end, card, game.piles),
        sizes=game.sizes + (card[:, 0] > 0),
        pot=game.pot - one_hot(rules, rank),
        pot_size=game.pot_size - puts,
        phase=jnp.where(is_last, BETWEEN, game.phase),
    )


def act(rules: Rules, game: Game, action: Array) -> Game:
    """Take one legal action, and no more."""
    phase, own = game.phase, is_seat(rules, game.player)
    game = _put_under(rules, game, action * (phase == ORDER))
    if not rules.prisoners:
        return game
    captive = action * (phase == CAPTURE)
    game = replace(
        game,
        prisoners=game.prisoners + one_hot(rules, own * captive),
        pot=game.pot - one_hot(rules, captive),
        pot_size=game.pot_size - (captive > 0),
        picks=jnp.where(own & (phase == PLAY), action, game.picks),
        phase=jnp.where(phase == CAPTURE, ORDER, game.phase),
    )
    return _ask_for_opening(rules, game, phase == PLAY, game.player + 1)


def _forced_card(rules: Rules, game: Game) -> Array:
    """Return the rank of a pot to be ordered if all its cards are alike, and else 0."""
    return ((game.pot == game.pot_size) * all_ranks(rules)).max() * (game.phase == ORDER)


# Battles


def _begin_battle(rules: Rules, game: Game) -> Game:
    """Between two battles, end the game or begin the next."""
    between, holders = game.phase == BETWEEN, held(rules, game) > 0
    is_decided = holders.sum() <= 1
    at_limit = ~is_decided & (game.battles_left[0] | game.battles_left[1] == 0)
    cut, begins = at_limit & (rules.at_limit == "cut"), between & ~is_decided & ~at_limit
    counts = cards_of(rules, game)
    sharers = jnp.where(holders.any(), holders, game.sharers)
    if rules.winnings == "aside":
        sharers = cut | (counts == counts.max())
    elif rules.at_limit == "most_cards":
        sharers = jnp.where(at_limit, counts == counts.max(), sharers)
    game = replace(
        game,
        phase=jnp.where(between, jnp.where(begins, FIGHT, OVER), game.phase),
        player=game.player * ~between,
        layers=game.layers * ~between,
        sharers=jnp.where(between, sharers, game.sharers),
    )
    if not rules.prisoners:
        return game
    return _ask_for_opening(rules, replace(game, laid=game.laid * ~between), begins, 0)


def _leave_packets(rules: Rules, game: Game, cards: Array) -> Game:
    """Take each seat's card out of the packet on top of its pile."""
    card, rest = cards[:, None], all_places(rules) < game.below[:, :1]
    packets = jnp.where(rest & (game.packets > card), game.packets, shift(game.packets, -1))
    is_mixed = (rest & (packets != packets[:, :1])).any(1, keepdims=True)
    below = shift(game.below, -1) * (is_mixed | ~rest)
    return replace(
        game,
        packets=jnp.where(card > 0, packets, game.packets),
        below=jnp.where(card > 0, below, game.below),
    )


def _draw(rules: Rules, game: Game, seats: Array) -> tuple[Game, Array]:
    """Each of `seats` takes the top card of its pile, if there is one."""
    draws, is_new = seats & (game.sizes > 0), seats & (game.unseen_sizes > 0)
    cards = game.piles[:, 0] * draws
    game = replace(
        _leave_packets(rules, game, cards) if rules.secret_order else game,
        piles=jnp.where(draws[:, None], shift(game.piles, -1), game.piles),
        sizes=game.sizes - draws,
        unseen_sizes=game.unseen_sizes - is_new,
        unseen=game.unseen - one_hot(rules, cards * is_new).sum(0, cards.dtype),
    )
    return game, cards


def _play(rules: Rules, game: Game, seats: Array) -> tuple[Game, Array]:
    """Each of `seats` takes its pick, else the top of its pile, else its weakest prisoner."""
    if not rules.prisoners:
        return _draw(rules, game, seats)
    picks = game.picks * (game.layers == 0)
    game, cards = _draw(rules, game, seats & (picks == 0))
    weakest = strength(rules, least_strength(rules, game.prisoners))
    freed = jnp.where(picks > 0, picks, weakest) * (seats & (cards == 0))
    return replace(game, prisoners=game.prisoners - one_hot(rules, freed)), cards + freed


def _leaders(rules: Rules, cards: Array) -> Array:
    """Return the seats whose face-up card counts as the strongest."""
    power = strength(rules, cards)
    leaders = (power == power.max()) & (cards > 0)
    if rules.weakest_beats_strongest:
        return jnp.where((power.max() == rules.ranks) & (power == 1).any(), power == 1, leaders)
    return leaders


def _fight(rules: Rules, game: Game) -> Game:
    """Lay one layer of a battle, and give away the pot if that decides it."""
    seats, fights = numbers(rules, 0, rules.players), game.phase == FIGHT
    fighters = fights & (held(rules, game) > 0)
    lays = fighters.sum() > 1  # a lone fighter takes the pot without laying more
    opens, face_up = lays & (game.layers == 0), game.layers % (rules.face_down + 1) == 0
    game, cards = _play(rules, game, fighters & lays)

    leaders = _leaders(rules, cards)
    is_war = (leaders.sum() > 1) | (rules.automatic_war & (cards == TWO).any())
    ends = fights & (~lays | (face_up & ~is_war))
    winner = (jnp.where(lays, leaders, fighters) * seats).max()
    if rules.underdog:
        underdogs = _leaders(rules, cards * (game.jacks & ~leaders))
        steps = jnp.where(underdogs, (seats - winner) % rules.players, rules.players).min()
        winner = (winner + steps) % rules.players
        jacks = (game.jacks | (cards == rules.ranks - 3)) & ~face_up & ~ends
        game = replace(game, jacks=jacks)
    is_won = (ends & fighters).any()  # as a reduction, XLA does not compute it for every card

    laid = one_hot(rules, cards).astype(cards.dtype)
    if rules.prisoners:
        game, forfeits = _draw(rules, game, is_won & (game.picks > 0) & (seats != winner))
        laid += one_hot(rules, forfeits)
        game = replace(game, laid=game.laid + laid, picks=game.picks * ~ends)
    pot = game.pot + laid.sum(0, laid.dtype)
    game = replace(game, pot=pot, pot_size=pot.sum())
    phase = jnp.where(is_won, CAPTURE if rules.prisoners else ORDER, BETWEEN)
    if rules.winnings == "aside":
        won = game.won + (is_won & (seats == winner))[:, None] * game.pot
        game = replace(game, won=won, pot=game.pot * ~is_won, pot_size=game.pot_size * ~is_won)
        phase = BETWEEN
    counts_down = opens & (np.array([False, True]) | (game.battles_left[1] == 0))
    return replace(
        game,
        phase=jnp.where(ends, phase, game.phase),
        player=jnp.where(is_won, winner, game.player),
        layers=game.layers + lays,
        battles_left=(game.battles_left - counts_down) & (WORD - 1),
    )


@functools.partial(jax.jit, static_argnums=0)  # so that it is traced once for all its callers
def advance(rules: Rules, game: Game) -> Game:
    """Do the next few things that need no decision. Mostly, that reaches the next decision."""
    game = _put_under(rules, game, _forced_card(rules, game))
    return _fight(rules, _begin_battle(rules, game))


def is_cut(rules: Rules, game: Game) -> Array:
    return (game.phase == OVER) & ((held(rules, game) > 0).sum() > 1) & (rules.at_limit == "cut")


def can_advance(rules: Rules, game: Game) -> Array:
    return (game.phase == BETWEEN) | (game.phase == FIGHT) | (_forced_card(rules, game) > 0)


def play_on(rules: Rules, game: Game) -> Game:
    """Advance to the next real decision, or to the end."""
    return lax.while_loop(
        functools.partial(can_advance, rules), functools.partial(advance, rules), game
    )
