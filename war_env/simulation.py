"""Many whole games between agents, as fast as the engine goes."""

import dataclasses
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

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
from war_env.policy.agent import Agent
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
_SHUFFLED = encode_deal(None)[None]


@migrations.stored
@dataclasses.dataclass(frozen=True, eq=False)
class Results(migrations.ExplicitState):
    """How each game of a simulation ended. `simulate` makes them, and `len` counts the games.

    Args:
        rules: The `Rules` that they were played under.

    Example:
        >>> results = war_env.simulate("mini", games=10)
        >>> len(results), results.payoffs.shape, results.battles.shape
        (10, (10, 2), (10,))
    """

    _STATE: ClassVar = {"games": "_games", "cards": "_cards"}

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
        given = _SHUFFLED if deal is None else encode_deal(read_deal(deal, rules))[None]
    else:
        given = encode_deals(deals, rules)
        if deal is not None or games not in (1, len(given)):
            raise ValueError(f"deals stands for games={len(given)} and for deal; leave those out")
        games = checks.whole_number("the number of deals", len(given), 1)
    require_memory(f"games={games:,}", games * (_RESULT.itemsize + 20 + 10 * rules.players))
    first = checks.whole_number("first", first, 0, MAX_INDEX - games)
    key = key_for(seed, stream)
    threads = check_threads(threads)
    series = Series(rules, load_seats(agents, rules.players, rules), games, key, first, given)
    return simulate_together([series], threads)[0]


class Series(NamedTuple):
    """Consecutive games between agents that are ready for the `rules`, one in each seat."""

    rules: Rules
    agents: list[Agent]
    games: int
    key: np.uint64
    first: int
    given: Array = _SHUFFLED  # a deal for each game, or one for all


def simulate_together(all_series: Sequence[Series], threads: int) -> list[Results]:
    """Play several series, with the same results as one after another.

    Those whose agents are called from Python share a batch where they can. So an agent is asked
    once for its games in all of them, and only the longest game of all is played alone.
    """
    groups: dict[Any, list[_Shard]] = {}
    wholes = [_Shard.of(series) for series in all_series]
    for index, whole in enumerate(wholes):
        rules, seating = whole.series.rules, whole.seating
        shares = seating.choosers and not seating.networks(rules) and _limit(seating) == _ROWS
        kind = (rules, seating.history, seating.deterministic) if shares else index
        groups.setdefault(kind, []).append(whole)
    if not all(whole.seating.thread_safe for whole in wholes):
        threads = 1
    stopped = threading.Event()
    jobs = [shards for group in groups.values() for shards in _split(group, threads)]
    try:
        in_threads(lambda shards: _play(shards, stopped.is_set), jobs, threads)
    finally:
        stopped.set()
    return [Results(whole.series.rules, whole.results, whole.counts) for whole in wholes]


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


@dataclasses.dataclass
class _Shard:
    """Some games of a series, and where their results go."""

    series: Series
    seating: Seating
    results: Array
    counts: Array
    started: int = 0

    @classmethod
    def of(cls, series: Series) -> "_Shard":
        counts = np.zeros((series.games, series.rules.players), np.int16)
        return cls(series, Seating(series.agents), np.zeros(series.games, _RESULT), counts)

    def part(self, index: int, parts: int) -> "_Shard":
        series = self.series
        start, stop = (series.games * end // parts for end in (index, index + 1))
        given = series.given[start:stop] if len(series.given) > 1 else series.given
        own = series._replace(games=stop - start, first=series.first + start, given=given)
        return _Shard(own, self.seating, self.results[start:stop], self.counts[start:stop])

    @property
    def progress(self) -> Any:
        """The last arguments of the kernels."""
        return self.started, self.results, self.counts

    def arguments(self, states: StateBatch, rows: slice, playing: Array, aside: Array) -> Any:
        """Return the first arguments of the kernels, for a shard that plays in these rows."""
        games = states.games[rows], states.cards[rows], playing[rows], aside[rows]
        deals = self.series.key, self.series.given, self.series.first
        return states.rule_sets, self.seating.settings, *games, *deals


def _limit(seating: Seating) -> int:
    return min(_ROWS, *(agent.batch_limit for agent in seating.agents))


def _split(group: list[_Shard], threads: int) -> Iterator[list[_Shard]]:
    """Yield jobs for the threads. Each has an equal part of every series of the group."""
    games = sum(whole.series.games for whole in group)
    # Compiled strategies get several shards a thread, so that a slow core holds nobody up.
    parts = threads * (1 if group[0].seating.choosers or threads == 1 else 16)
    parts = max(min(parts, max(games // _LEAST_SHARD, threads)), -(-games // _SHARD))
    for index in range(parts):
        if shards := [own for whole in group if (own := whole.part(index, parts)).series.games]:
            yield shards


def _play(shards: list[_Shard], is_stopped: Callable[[], bool]) -> None:
    rules, seating = shards[0].series.rules, shards[0].seating
    if seating.choosers and not seating.networks(rules):
        _play_asking(shards, is_stopped)
    else:
        (shard,) = shards
        _play_compiled(shard, is_stopped)


def _play_compiled(shard: _Shard, is_stopped: Callable[[], bool]) -> None:
    rules, seating = shard.series.rules, shard.seating
    states = StateBatch(rules, 1, seating.history, seating.deterministic)
    play: Callable[..., int] = play_series
    aside, networks = np.full(1, -1), seating.networks(rules)
    job = states.rule_record, seating.settings[0], shard.series.games
    if HAS_AVX2 and not networks and (simd := series_for(*job)):
        states, (play, aside) = states.scratch(SIMD_WIDTH), simd
    playing = np.full(len(states), -1)
    arguments = shard.arguments(states, slice(None), playing, aside)
    if networks:
        play, arguments = play_series_against, (*networks, arguments)
    while not is_stopped() and (shard.started < shard.series.games or playing.max() >= 0):
        shard.started = play(*arguments, *shard.progress)


def _play_asking(shards: list[_Shard], is_stopped: Callable[[], bool]) -> None:
    """Play shards in one batch, so that each agent in Python answers for all of them at once."""
    rules, seating = shards[0].series.rules, shards[0].seating
    for shard in shards[1:]:
        seating = shard.seating = seating.beside(shard.series.agents)
    games = np.array([shard.series.games for shard in shards])
    sizes = np.maximum(np.minimum(games, games * _limit(seating) // games.sum()), 1)
    states = StateBatch(rules, int(sizes.sum()), seating.history, seating.deterministic)
    playing, actions = np.full((2, len(states)), -1)
    starts = sizes.cumsum() - sizes
    arguments = [
        shard.arguments(states, slice(start, start + size), playing, actions)
        for shard, start, size in zip(shards, starts, sizes, strict=True)
    ]
    unfinished = list(range(len(shards)))
    while unfinished and not is_stopped():
        before = playing.copy()
        for index in unfinished:
            shard = shards[index]
            shard.started = play_series(*arguments[index], *shard.progress)
        if len(changed := np.flatnonzero(playing != before)):
            seating.forget(states, changed)
        seating.answer(states, np.flatnonzero(playing >= 0), actions)
        is_busy = np.maximum.reduceat(playing, starts) >= 0
        unfinished = [i for i in unfinished if is_busy[i] or shards[i].started < games[i]]


def records_of(results: Results) -> Array:
    """One record for each game: `battles`, `wars`, `period`, and the codes `outcome`, `sharers`."""
    return results._games


def play_until_cycle(
    rules: Rules, agents: Any, seed: int = 0, deal: Deal | None = None, index: int = 0
) -> tuple[Game, int]:
    """Play a game up to where `simulate` finds its cycle. Returns it and the period, or 0."""
    found = simulate(rules, agents, 1, seed, deal, first=index)
    if found.period[0]:
        rules = make_rules(rules, max_battles=found.battles[0])
    return play_game(rules, agents, seed, deal, index=index), int(found.period[0])
