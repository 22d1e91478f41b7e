"""States that a seat cannot tell from a given one: its history again, with the secrets redrawn."""

import dataclasses
import itertools
import random
from typing import Any

from war_env.envs.openspiel.recall import Step, recall, steps_of
from war_env.game import tree
from war_env.game.tree import Node

Order = tuple[int, int]  # a seat, and the battle whose pot it orders

# A state that begins in mid-game has packets that no move made. They are shuffled blindly, which
# may not fit the cards drawn since, and after so many tries they stay as they are.
_TRIES = 200


def resample(war: Any, seat: int, seed: float) -> Any:
    rules = war._node.states.rules
    if not rules.secret_order and not war._node.secret:
        return war.clone()
    rng, steps, seen = random.Random(seed), list(steps_of(war)), recall(war, seat)
    hidden = _hidden_cards(war._node, steps, seat)
    # Only a chance node asks for another try: its battle may have drawn from a packet already.
    for tries in itertools.count():
        world = war.get_game().new_initial_state()
        if prologue := war._prologue:
            if tries < _TRIES:
                end = tree.determinize(prologue.end, seat, rng.getrandbits(64))
                prologue = dataclasses.replace(prologue, end=end)
            world._begin_after(prologue)
        fits = _replay(world, steps, len(war._node.secret), hidden, seat, rng)
        if fits and world.current_player() == war.current_player() and recall(world, seat) == seen:
            return world


def _order_at(node: Node) -> Order | None:
    return (node.player, node.count("battles")) if node.is_secret_order else None


def _hidden_cards(now: Node, steps: list[Step], seat: int) -> dict[Order, int | None]:
    """How many of the last cards of each rival order are still a packet; None if unfinished."""
    unfinished = _order_at(now)
    orders = [o for o in dict.fromkeys(_order_at(n) for n, _ in steps) if o and o != unfinished]
    hidden: dict[Order, int | None] = {}
    if unfinished and now.player != seat:
        hidden[unfinished] = None
    for owner, spans in enumerate(now.known_to(seat).possible_places(0, seat)):
        # A packet of several ranks took a decision, and the latest lies at the bottom.
        packets = [stop - start for start, stop in dict.fromkeys(spans) if stop > start + 1]
        own = [order for order in orders if order[0] == owner]
        hidden.update(zip(reversed(own), reversed(packets), strict=False))
    return hidden


def _replay(
    world: Any,
    steps: list[Step],
    picks: int,
    hidden: dict[Order, int | None],
    seat: int,
    rng: random.Random,
) -> bool:
    """Returns whether every move that the seat has seen could be made."""
    for number, (node, action) in enumerate(steps):
        order = _order_at(node)
        left = hidden.get(order, 0) if order else 0
        if left is None:
            continue
        if order and node.count("pot_left") <= left:
            while _order_at(world._node) == order:
                pot = [card.rank for card in world._node.states.laid(0) if not card.taken]
                world.apply_action(rng.choice(sorted(pot)))
            continue
        legal = world.legal_actions()
        if legal and number >= len(steps) - picks and node.player != seat:
            action = rng.choice(legal)
        if action not in legal:
            return False
        world.apply_action(action)
    return True
