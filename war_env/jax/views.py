"""What a seat knows of a game: its observation, and the other games that it cannot rule out."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from war_env.engine.state import CAPTURE, ORDER, PLAY
from war_env.jax.game import (
    WORD,
    Game,
    all_places,
    all_ranks,
    capturable,
    held,
    is_seat,
    least_strength,
    numbers,
    of_seat,
    one_hot,
    openings,
    replace,
    shift,
    strength,
)
from war_env.observation import FLOATS, HIGHEST, Layout, rule_fields, units_of
from war_env.ruleset import Rules

VIEWS = ("table", "cards")


def conceal_order(rules: Rules, game: Game, seat: Array) -> Game:
    """Undo a secret order that a rival of `seat` has not finished."""
    if not rules.secret_order:
        return game
    count = game.ordered * (seat != game.player)
    sizes = game.sizes - is_seat(rules, game.player) * count
    stays = all_places(rules) < sizes[:, None]
    rows = {name: getattr(game, name) * stays for name in ("piles", "packets", "below")}
    if game.history is not None:
        for name in ("history", "history_seats", "public_history"):
            rows[name] = jnp.roll(getattr(game, name), -count.astype(jnp.int32))
    pot = game.pot + one_hot(rules, of_seat(game.piles * ~stays, game.player)).sum(0)
    pot_size, ordered = game.pot_size + count, game.ordered - count
    return replace(game, sizes=sizes, pot=pot, pot_size=pot_size, ordered=ordered, **rows)


def known_piles(rules: Rules, game: Game, seat: Array) -> Array:
    """Return the piles with a 0 for each card that is unseen, or in a packet of a rival's."""
    is_known = all_places(rules) >= game.unseen_sizes[:, None]
    if rules.secret_order:
        is_known &= is_seat(rules, seat)[:, None] | ~_in_packet(game)
    return game.piles * is_known


def _in_packet(game: Game) -> Array:
    return (game.below > 0) | (shift(game.below, 1) > 0)


def _unseen_by_seat(rules: Rules, game: Game) -> Array:
    is_unseen = all_places(rules) < game.unseen_sizes[:, None]
    return one_hot(rules, game.piles * is_unseen).sum(1)


def _fields(seen: Layout, game: Game, seat: Array) -> dict[str, Any]:
    """Return the whole numbers of either view, by the names of their fields."""
    rules, history = seen.rules, slice(seen.history)
    by_seat = {
        "player": is_seat(rules, game.player) & (game.phase <= ORDER),
        "held": held(rules, game),
        "pile_sizes": game.sizes,
        "odd": game.sizes & 1,
        "unseen_sizes": game.unseen_sizes,
        "piles": known_piles(rules, game, seat),
    }
    strongest = ((game.pot > 0) * strength(rules, all_ranks(rules))).max()
    fields = {
        "phase": game.phase == np.array([PLAY, CAPTURE, ORDER]),
        "pot": game.pot,
        "pot_size": game.pot_size,
        "pot_range": jnp.stack([strongest, least_strength(rules, game.pot) * (strongest > 0)]),
        "unseen": game.unseen,
    }
    if rules.split == "colours":
        by_seat["known_mix"] = game.unseen_sizes > 0
        by_seat["unseen_by_seat"] = _unseen_by_seat(rules, game)
    if rules.winnings == "aside":
        by_seat["won"] = game.won
    if rules.prisoners:
        by_seat["prisoners"], fields["capturable"] = game.prisoners, capturable(game)
    if rules.secret_order:
        by_seat["packets"] = game.packets * _in_packet(game)
        by_seat["joined"], fields["ordered"] = shift(game.below, 1) > 0, game.ordered
    if seen.history:
        owners, ranks = game.history_seats[history], game.history[history]
        if rules.secret_order:
            ranks = jnp.where(owners == seat + 1, ranks, game.public_history[history])
        fields["history_ranks"] = ranks
        fields["history_seats"] = ((owners - 1 - seat) % rules.players + 1) * (owners > 0)
    for field, values in rule_fields(rules).items():
        fields[field.name] = np.rint(np.multiply(values, field.unit or 1))
    clockwise = (numbers(rules, 0, rules.players) + seat) % rules.players
    return fields | {name: of_seat(rows, clockwise) for name, rows in by_seat.items()}


def observe(seen: Layout, game: Game, seat: Array) -> Array:
    """Return the observation of `seat`, in a game that `conceal_order` would leave as it is."""
    rules, fields = seen.rules, _fields(seen, game, seat)
    parts = [fields.get(field.name, np.zeros(field.shape)) for field in seen.fields]
    # XLA pays for each piece, so constants are joined beforehand. It cannot vectorise a `ravel`.
    pieces: list[Any] = []
    for varies, run in itertools.groupby(parts, lambda part: isinstance(part, Array)):
        flat = [row for part in run for row in (part if part.ndim == 2 else [part.ravel()])]
        pieces += flat if varies else [np.concatenate(flat)]
    whole = jnp.concatenate([piece.astype(game.pot.dtype) for piece in pieces]).astype(seen.dtype)
    if rules.at_limit == "most_cards":
        left = jnp.polyval(game.battles_left.astype(FLOATS), np.float32(WORD))
        left = left if seen.dtype is FLOATS else left.clip(max=HIGHEST).astype(seen.dtype)
        (span,) = (span for field, span in seen.fields.items() if field.name == "battles_left")
        whole = whole.at[span].set(left)
    if seen.dtype is not FLOATS:
        return whole
    # XLA divides by a rounded reciprocal. In two parts, that gives the engine's numbers exactly.
    reciprocal = 1 / units_of(seen.fields, rules.max_battles)
    coarse = np.floor(reciprocal * 2**24) / 2**24
    return whole * coarse.astype(FLOATS) + whole * (reciprocal - coarse).astype(FLOATS)


def _shuffle_within(key: Array, cards: Array, groups: Array) -> Array:
    """Shuffle each run of a row's cards that has one of the ascending `groups`."""
    return lax.sort((groups, jax.random.bits(key, cards.shape), cards), num_keys=2)[-1]


def resample(seen: Layout, game: Game, seat: Array, key: Array) -> Game:
    """Return a determinization: all that `seat` does not know is erased, and sampled anew."""
    rules, (deck_key, pile_key, pick_key) = seen.rules, jax.random.split(key, 3)
    game = conceal_order(rules, game, seat)
    seats, places = numbers(rules, 0, rules.players), all_places(rules)
    is_unseen = places < game.unseen_sizes[:, None]
    if rules.split == "colours":  # each pile's unseen cards are known, but for their order
        unseen = jnp.where(is_unseen, game.piles, rules.top_rank).sort()
    else:
        deck = jnp.repeat(all_ranks(rules), game.unseen, total_repeat_length=rules.deck_size)
        deck = _shuffle_within(deck_key, deck, places >= game.unseen.sum())
        starts = game.unseen_sizes.cumsum() - game.unseen_sizes
        unseen = deck[starts[:, None].astype(jnp.int32) + places]
    piles, groups = game.piles, places
    if rules.secret_order:
        is_rival = (seats != seat)[:, None]
        piles, groups = jnp.where(is_rival, game.packets, piles), places + game.below * is_rival
    piles, groups = jnp.where(is_unseen, unseen, piles), jnp.where(is_unseen, -1, groups)
    game = replace(game, piles=_shuffle_within(pile_key, piles, groups))
    if rules.prisoners:
        picks = jax.random.categorical(pick_key, jnp.where(openings(game), 0.0, -jnp.inf))
        has_picked = (game.phase == PLAY) & (seats < game.player) & (seats != seat)
        game = replace(game, picks=jnp.where(has_picked, picks, game.picks))
    return game if game.public_history is None else _match_history_to_piles(seen, game)


def _match_history_to_piles(seen: Layout, game: Game) -> Game:
    """Rewrite the cards of the history that are still in a pile, and drop what is not shown."""
    is_shown = np.arange(len(game.history)) < seen.history
    is_owner = game.history_seats == numbers(seen.rules, 1, seen.rules.players + 1)[:, None]
    places = game.sizes[:, None] - is_owner.cumsum(1)
    in_pile = is_owner & (places >= game.unseen_sizes[:, None])
    ranks = (jnp.take_along_axis(game.piles, places, axis=1, mode="clip") * in_pile).sum(0)
    return replace(
        game,
        history=jnp.where(ranks > 0, ranks, game.history) * is_shown,
        history_seats=game.history_seats * is_shown,
        public_history=game.public_history * is_shown,
    )
