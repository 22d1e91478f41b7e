"""`Lookahead`: determinized rollouts in which any agents model the seats."""

from typing import ClassVar

import numpy as np

from war_env import migrations
from war_env.agents.search.rollouts import (
    begin_rollout,
    determinize_row,
    heuristic_value,
    replan_rest_of_pot,
)
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, kernel, stack_array, widen
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.play import PAUSED, WAITING, play_on
from war_env.engine.rng import fold_in
from war_env.engine.rules.knowledge import is_joined, recall_put
from war_env.engine.rules.payoffs import payoff
from war_env.engine.rules.phases import apply
from war_env.engine.rules.piles import card_at, held, prisoner_at
from war_env.engine.rules.seats import clockwise
from war_env.engine.rules.secrets import ALL_BUT_ORDERS, ALL_SECRETS, pick_for_earlier_seats
from war_env.engine.state import MOST_CARDS, NOBODY, ORDER, SEES_ALL, Array, Record, numbers
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent, Valuer
from war_env.policy.composite import inherit_needs, is_pure
from war_env.policy.seating import Seating
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.support import checks

MAX_ROLLOUTS = 10_000
_MAX_FURTHER = 10_000
_MAX_CACHED = 1 << 18  # information states, of some 200 bytes each
_BATCH_SIZE = 2048  # rollouts at once: enough to spread a call's cost, few enough for the CPU cache


@migrations.stored
class Lookahead(Valuer):
    """Plays each legal action out in `rollouts` determinizations, and takes the best on average.

    In a rollout, `own` makes the seat's later moves and `opponent` those of all other seats. It
    lasts until the cards at stake have come up and `further` battles more, and is then valued by
    the seat's share of the deck's worth. The rollouts of all waiting games run in step, so an agent
    in Python is asked about many at once, and baselines never leave the engine.

    Its random numbers are seeded by the seat's information state, so it reads neither the hidden
    cards nor the game's random state. With `trusts_orders` it leaves the rivals' packets as they
    lie, which is fair only in a reader's worlds and in rollouts. So it then counts as seeing all.
    """

    _STATE: ClassVar = {"seatings": "_seatings"}
    _REBUILT = ("_kept",)
    trusts_orders = False
    batch_limit = 512

    def __init__(
        self,
        own: Agent,
        opponent: Agent,
        rollouts: int = 1,
        further: int = 24,
        trusts_orders: bool = False,
    ) -> None:
        self.own, self.opponent = own, opponent
        self.trusts_orders = checks.flag("trusts_orders", trusts_orders)
        self.view = "open" if trusts_orders else "counting"
        self.rollouts = checks.whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)
        self.further = checks.whole_number("further", further, 0, _MAX_FURTHER)
        self.name = f"lookahead as {own.name}"
        both = (own, opponent)
        inherit_needs(self, both)
        # Our agents draw from the rollout's key, which the information state seeds. Users' may not.
        self.deterministic = all(agent.deterministic or agent.thread_safe for agent in both)
        self.seats_differ = True
        self._seatings: dict[int, Seating] = {}
        self._kept: dict[Rules, dict[int, bytes]] = {}  # the cache of values, by key

    def _restored(self, saved: migrations.State) -> None:
        self._kept = {}

    @property
    def _hidden(self) -> int:
        return ALL_BUT_ORDERS if self.trusts_orders else ALL_SECRETS

    def _prepare(self, rules: Rules) -> None:
        for agent in (self.own, self.opponent):
            asking.prepare(agent, rules)
        if rules.players not in self._seatings:
            table = [self.own, *[self.opponent] * (rules.players - 1)]
            self._seatings[rules.players] = Seating(table)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        keys, scratch = np.empty(len(rows), np.uint64), states.scratch(1)
        games = (states.rule_sets, states.games, states.cards, rows)
        _hash_information_states(
            *games, scratch.games, scratch.cards, self._hidden, self.history, keys
        )

        # Small decks and endless games bring up the same information states again and again.
        cache, key_list = self._kept.get(states.rules), keys.tolist()
        if cache is None or len(cache) > _MAX_CACHED:
            cache = self._kept[states.rules] = {}
        if misses := {key: index for index, key in enumerate(key_list) if key not in cache}:
            indices = list(misses.values())
            found = self._search(states.pick(rows[indices], self.history), keys[indices])
            cache.update(zip(misses, map(bytes, found), strict=True))
        values = np.frombuffer(bytearray().join(map(cache.__getitem__, key_list)))
        return values.reshape(len(rows), states.rules.top_rank + 1)

    def _search(self, roots: StateBatch, keys: Array) -> Array:
        """The mean return of each legal action of each root, and minus infinity for the rest."""
        legal = roots.masks(np.arange(len(roots)))
        row, action = np.nonzero(legal)
        # The rollouts of all pairs of a row and a legal action are numbered in one sequence.
        counts = np.where(self._is_deterministic(roots), 1, self.rollouts)[row]
        ends, totals = np.cumsum(counts), np.zeros(len(row))
        for start in range(0, int(counts.sum()), _BATCH_SIZE):
            numbers = np.arange(start, min(start + _BATCH_SIZE, ends[-1]))
            pair, batch = np.searchsorted(ends, numbers, "right"), np.zeros(len(numbers), _ROLLOUT)
            batch["row"], batch["action"] = row[pair], action[pair]
            batch["sample"] = ends[pair] - 1 - numbers
            self._play(roots, keys, batch)
            np.add.at(totals, pair, batch["result"])  # in order, so no batch rounds differently
        values = np.full(legal.shape, -np.inf)
        values[row, action] = totals / counts
        return values

    def _is_deterministic(self, states: StateBatch) -> Array:
        """For each row, whether nothing is left to chance, so that one rollout is enough."""
        rules = states.rules
        shuffles = rules.winnings == "reshuffle" or rules.out_of_cards == "restart"
        mixes = not (is_pure(self.own) and is_pure(self.opponent))
        all_seen = ~states.games["unseen"][:, : rules.players].any(axis=1)
        has_packets = rules.secret_order and not self.trusts_orders
        return np.asarray(all_seen & (not (shuffles or mixes or has_packets)))

    def _play(self, roots: StateBatch, keys: Array, batch: Array) -> None:
        """Play a batch of rollouts to their ends, which fills in the `result` of each."""
        seating = self._seatings[roots.rules.players]
        samples, rule_sets = roots.scratch(len(batch)), roots.rule_sets
        state, sources = (batch, samples.games, samples.cards), (roots.games, roots.cards, keys)
        _init_rollouts(rule_sets, seating.settings, *sources, self._hidden, self.further, *state)
        active, actions = np.arange(len(batch)), np.full(len(batch), -1)
        try:
            while num_waiting := _step_rollouts(rule_sets, *state, active, actions):
                active = active[:num_waiting]
                seating.answer(samples, active, actions)
        finally:
            seating.forget(samples, np.arange(len(batch)))

    def _why_not_analysable(self) -> str:
        return "its choices rest on rollouts, which read more than a node of the solver holds"


# The rollouts run side by side, and pause whenever an agent in Python must act.

_ROLLOUT = np.dtype(
    [
        *numbers("row"),  # of the decision that it serves
        *numbers("sample"),  # the number of its determinization
        *numbers("action"),  # that it tries, or _ACTION_TAKEN once it has
        *numbers("strategy"),  # of the searching seat after that action
        *numbers("first_battle", "last_battle"),
        ("result", np.float64),
    ],
    align=True,
)
_ACTION_TAKEN = -1

# Payoffs are discounted, or a search that is sure to win might put the win off for ever.
_DISCOUNT_RATE = 1e-4  # for each battle


@kernel
def _init_rollouts(
    rule_sets: Array,
    all_settings: Array,
    roots: Array,
    root_cards: Array,
    keys: Array,
    hidden: int,
    further: int,
    rollouts: Array,
    games: Array,
    cards: Array,
) -> None:
    """Fill a row of `games` for each of `rollouts`, with a determinization of its root."""
    rules = rule_sets[0]
    for index in range(len(rollouts)):
        rollout, game = rollouts[index], games[index]
        row, key = rollout.row, fold_in(keys[rollout.row], rollout.sample)
        determinize_row(rules, roots, root_cards, row, games, cards, index, key, 0, hidden)
        pick_for_earlier_seats(rules, game, cards[index])
        seat = game.player
        take_seats(rules, game, all_settings[0])
        _rotate_seats(rules, game.strategy, seat)
        _rotate_seats(rules, game.memory, seat)
        _rotate_seats(rules, game.agent, seat)
        begin_rollout(rules, game, seat)
        rollout.first_battle = game.battles
        rollout.last_battle = game.battles + held(rules, game, seat) + game.pot_left + further
        # The engine must stop at the searching seat, so that the rollout's action can be taken.
        rollout.strategy, game.strategy[seat] = game.strategy[seat], EXTERNAL


@inline
def _rotate_seats(rules: Record, by_seat: Array, first: int) -> None:
    """Move each seat's entry clockwise, so that the entry of seat 0 comes to seat `first`."""
    before = stack_array(MAX_PLAYERS, np.int64)
    for seat in range(rules.players):
        before[seat] = by_seat[seat]
    for seat in range(rules.players):
        by_seat[clockwise(rules, first, seat)] = before[seat]


@kernel
def _step_rollouts(
    rule_sets: Array, rollouts: Array, games: Array, cards: Array, active: Array, actions: Array
) -> int:
    """Play on in the `active` rows, each after its entry in `actions` unless that is -1.

    A row that ends gets its `result`. The rows that wait for an agent in Python move to the front
    of `active`, and their number is returned.
    """
    rules, num_waiting = rule_sets[0], 0
    for place in range(len(active)):
        index = active[place]
        rollout, game, own_cards = rollouts[index], games[index], cards[index]
        if actions[index] >= 0:
            apply(rules, game, own_cards, actions[index])
        while True:
            status = play_on(rules, game, own_cards, rollout.last_battle - game.battles)
            if status != WAITING or game.player != game.learner or rollout.action == _ACTION_TAKEN:
                break
            _take_first_action(rules, game, own_cards, rollout)
        if status == WAITING:
            active[num_waiting] = index
            num_waiting += 1
        elif status == PAUSED:
            rollout.result = heuristic_value(rules, game, own_cards, game.learner)
        else:
            battles = game.battles - rollout.first_battle
            rollout.result = payoff(rules, game, game.learner) / (1 + _DISCOUNT_RATE * battles)
    return num_waiting


@inline
def _take_first_action(rules: Record, game: Record, cards: Array, rollout: Record) -> None:
    """Take the action that the rollout tries, and give the seat back to its own strategy."""
    apply(rules, game, cards, rollout.action)
    rollout.action, game.strategy[game.learner] = _ACTION_TAKEN, rollout.strategy
    if game.phase == ORDER and rollout.strategy != EXTERNAL:
        replan_rest_of_pot(rules, game, cards)


# The keys that seed the rollouts, and by which their values are cached.


@kernel
def _hash_information_states(
    rule_sets: Array,
    roots: Array,
    root_cards: Array,
    rows: Array,
    games: Array,
    cards: Array,
    hidden: int,
    history: int,
    keys: Array,
) -> None:
    """Fill `keys` with a hash of all that each row's deciding seat knows, and of nothing else.

    Each game is determinized with one fixed key, so games that look alike to the seat hash alike.
    """
    rules, key = rule_sets[0], np.uint64(0)
    for index in range(len(rows)):
        determinize_row(rules, roots, root_cards, rows[index], games, cards, 0, key, 0, hidden)
        keys[index] = _hash_game(rules, games[0], cards[0], history)


@inline
def _hash_game(rules: Record, game: Record, cards: Array, history: int) -> np.uint64:
    key = fold_in(np.uint64(game.phase), game.battles * (rules.at_limit == MOST_CARDS))
    for number in (game.player, game.known_mix, game.underdog_won, game.pot_size):
        key = fold_in(key, number)
    for seat in range(rules.players):
        key = _hash_seat(rules, game, cards, seat, key)
    for index in range(game.pot_size):
        for section in (rules.pot_ranks_at, rules.pot_seats_at, rules.pot_marks_at):
            key = fold_in(key, cards[section + index])
    for age in range(min(history, rules.history)):
        owner, rank = recall_put(rules, game, cards, SEES_ALL, age)
        _owner, public_rank = recall_put(rules, game, cards, NOBODY, age)
        key = fold_in(fold_in(fold_in(key, owner), rank), public_rank)
    return key


@inline
def _hash_seat(rules: Record, game: Record, cards: Array, seat: int, key: np.uint64) -> np.uint64:
    for count in (game.size[seat], game.unseen[seat], game.won[seat], game.prisoners[seat]):
        key = fold_in(key, count)
    for place in range(game.size[seat] + game.won[seat]):
        joined = is_joined(rules, game, cards, seat, place)
        key = fold_in(key, 2 * card_at(rules, game, cards, seat, place) + widen(joined))
    for index in range(game.prisoners[seat]):
        key = fold_in(key, prisoner_at(rules, cards, seat, index))
    return key
