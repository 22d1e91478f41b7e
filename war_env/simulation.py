"""Many whole games between agents, as fast as the engine goes."""

import dataclasses
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine.compiler import HAS_AVX2
from war_env.engine.drivers.networks import play_series_against
from war_env.engine.drivers.series import play_series
from war_env.engine.state import OUTCOME_NAMES, Array
from war_env.game.deals import Deal, encode_deal, encode_deals, read_deal
from war_env.game.game import Game, game_of, payoff_table
from war_env.game.game_state import MAX_INDEX, GameState
from war_env.game.seeds import key_for
from war_env.game.state_batch import StateBatch
from war_env.policy.names import AgentLike, load_seats
from war_env.policy.seating import Seating
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads, in_threads

if HAS_AVX2:
    from war_env.engine.drivers.runs import SIMD_WIDTH, series_for

_RESULT = np.dtype(
    [("battles", "i8"), ("wars", "i8"), ("period", "i8"), ("outcome", "u1"), ("sharers", "u1")]
)
# Games in flight when an agent is called from Python: enough to spread the cost of a call.
_ROWS = 1024
_SHARD, _LEAST_SHARD = 20_000, 1000


@migrations.stored
@dataclasses.dataclass(frozen=True, eq=False)
class Results:
    """How each game of a simulation ended. `simulate` makes them, and `len` counts the games.

    Args:
        rules: The `Rules` that they were played under.

    Example:
        >>> results = war_env.simulate("mini", games=10)
        >>> len(results), results.payoffs.shape, results.battles.shape
        (10, (10, 2), (10,))
    """

    rules: Rules
    _games: Array = dataclasses.field(repr=False)
    _cards: Array | None = dataclasses.field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self._games)

    @cached_property
    def payoffs(self) -> Array:
        """Shape (games, players). Each row sums to 0."""
        return np.asarray(payoff_table(self.rules.players)[self._games["sharers"]])

    @cached_property
    def outcome(self) -> Array:
        """For each game "won", "drawn", "cut" or "cycle"."""
        return np.asarray(np.array(OUTCOME_NAMES)[self._games["outcome"]])

    @property
    def battles(self) -> Array:
        """How many battles each game was played for."""
        return self._games["battles"]

    @property
    def wars(self) -> Array:
        """How many wars each game had."""
        return self._games["wars"]

    @property
    def period(self) -> Array:
        """The battles in a game's cycle, else 0."""
        return self._games["period"]

    @property
    def cards(self) -> Array:
        """Shape (games, players): each seat's cards at the end, with prisoners and won cards."""
        if self._cards is None:
            raise ValueError("these results are from war-env 0.1.0, which counted no cards")
        return self._cards.astype(np.int64)


def simulate(
    rules: Rules | str,
    agents: AgentLike | Sequence[AgentLike] = "random",
    games: int = 1,
    seed: int = 0,
    deal: Deal | None = None,
    threads: int | None = None,
    *,
    first: int = 0,
    stream: str = "evaluation",
    deals: Iterable[Deal] | None = None,
) -> Results:
    """Play many whole games between agents; returns their `Results`.

    If all agents are deterministic, a game ends as a "cycle" when a position comes again.

    Args:
        rules: `Rules`, or a preset's name.
        agents: One for each seat, or the same for all: whatever `war_env.agents.load` takes.
        games: How many.
        seed: Stands for a numbered sequence of games.
        deal: Replaces the shuffle in every game; see `read_deal`.
        threads: By default one for each core, and one if an agent is your own. It changes no
            result.
        first: The number of the first game.
        stream: "evaluation", "training" or "validation": three unrelated sequences of a seed.
        deals: One game is played for each of these, in place of `games` and `deal`.

    Example:
        >>> results = war_env.simulate("mini", ["high_first", "random"], games=100)
        >>> wins = results.payoffs[:, 0] > 0
        >>> wins.shape
        (100,)
    """
    rules = make_rules(rules)
    games = checks.whole_number("games", games, 1)
    if deals is None:
        given = encode_deal(None if deal is None else read_deal(deal, rules))[None]
    else:
        given = encode_deals(deals, rules)
        if deal is not None or games not in (1, len(given)):
            raise ValueError(f"deals stands for games={len(given)} and for deal; leave those out")
        games = checks.whole_number("the number of deals", len(given), 1)
    require_memory(f"games={games:,}", games * (_RESULT.itemsize + 20 + 10 * rules.players))
    first = checks.whole_number("first", first, 0, MAX_INDEX - games)
    key = key_for(seed, stream)
    threads = check_threads(threads)
    seating = Seating(load_seats(agents, rules.players, rules))
    threads = threads if seating.thread_safe else 1

    results, counts = np.zeros(games, _RESULT), np.zeros((games, rules.players), np.int16)
    # Compiled strategies get several shards a thread, so that a slow core holds nobody up.
    shard = min(-(-games // (threads * (1 if seating.choosers or threads == 1 else 16))), _SHARD)
    shard = max(shard, min(-(-games // threads), _LEAST_SHARD))
    stopped = threading.Event()

    def play_shard(start: int) -> None:
        part = slice(start, start + shard)
        own = given[part] if len(given) > 1 else given
        _play(rules, seating, key, own, first + start, results[part], counts[part], stopped.is_set)

    try:
        in_threads(play_shard, range(0, games, shard), threads)
    finally:
        stopped.set()
    return Results(rules, results, counts)


def play_game(
    rules: Rules | str,
    agents: AgentLike | Sequence[AgentLike] = "random",
    seed: int = 0,
    deal: Deal | None = None,
    *,
    index: int = 0,
) -> Game:
    """One game of a simulation, played again as a `Game` to look at or save.

    A cycle is not noticed here, and goes on until `max_battles`.

    Args:
        rules: `Rules`, or a preset's name.
        agents: One for each seat, or the same for all: whatever `war_env.agents.load` takes.
        seed: That of the simulation.
        deal: Replaces the shuffle; see `read_deal`.
        index: The number of the game.

    Example:
        >>> longest = war_env.simulate("mini", games=100).battles.argmax()
        >>> war_env.play_game("mini", index=longest).over
        True
    """
    rules = make_rules(rules)
    seating = Seating(load_seats(agents, rules.players, rules))
    state = GameState(rules, seed, deal, index, "evaluation", seating.settings[0])
    state.names = [agent.name for agent in seating.agents]
    seating.play_opponents(state)
    return game_of(state)


def _play(
    rules: Rules,
    seating: Seating,
    key: np.uint64,
    given: Array,
    first: int,
    results: Array,
    counts: Array,
    is_stopped: Callable[[], bool],
) -> None:
    size = min(len(results), _ROWS, *(agent.batch_limit for agent in seating.agents))
    networks = seating.networks(rules)
    size = size if seating.choosers and not networks else 1
    detect_cycles = all(agent.deterministic for agent in seating.agents)
    states, play = StateBatch(rules, size, seating.history, detect_cycles), play_series
    aside = actions = np.full(size, -1)
    in_kernel = HAS_AVX2 and not seating.choosers
    if in_kernel and (faster := series_for(states.rule_record, seating.settings[0])):
        states, (play, aside) = states.scratch(SIMD_WIDTH), faster
    playing = np.full(len(states), -1)
    state = states.rule_sets, seating.settings, states.games, states.cards, playing, aside
    started = 0
    while not is_stopped() and (started < len(results) or playing.max() >= 0):
        if networks:
            against: Any = (*networks, (*state, key, given, first), started, results, counts)
            started = play_series_against(*against)
            continue
        before = playing.copy()
        started = play(*state, key, given, first, started, results, counts)
        if seating.choosers:
            ended = np.flatnonzero(playing != before)
            seating.forget(states, ended)
            seating.answer(states, np.flatnonzero(playing >= 0), actions)


def records_of(results: Results) -> Array:
    """One record for each game: `battles`, `wars`, `period`, and the codes `outcome`, `sharers`."""
    return results._games


def play_until_cycle(
    rules: Rules, agents: Any, seed: int = 0, deal: Deal | None = None, index: int = 0
) -> tuple[Game, int]:
    """`play_game`, but cut where `simulate` finds its cycle; and that cycle's period, or 0."""
    found = simulate(rules, agents, 1, seed, deal, first=index)
    if found.period[0]:
        rules = make_rules(rules, max_battles=found.battles[0])
    return play_game(rules, agents, seed, deal, index=index), int(found.period[0])
