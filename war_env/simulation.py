"""Many whole games between agents, as fast as the engine goes."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from war_env.engine.drivers.series import play_series
from war_env.engine.state import OUTCOME_NAMES, Array
from war_env.game.course import MAX_INDEX, Course
from war_env.game.deals import Deal, encode_deal, read_deal
from war_env.game.game import Game, game_of, payoff_table
from war_env.game.positions import Positions
from war_env.game.seeds import key_for
from war_env.policy.names import AgentLike, load_seats
from war_env.policy.seating import Seating
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks, moved
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads, in_threads

_RESULT = np.dtype(
    [("battles", "i8"), ("wars", "i8"), ("period", "i8"), ("outcome", "u1"), ("sharers", "u1")]
)
# Games in flight when an agent is called from Python: enough to spread the cost of a call.
_ROWS = 1024
_SHARD = 20_000


@moved.stored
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

    Example:
        >>> results = war_env.simulate("mini", ["high_first", "random"], games=100)
        >>> wins = results.payoffs[:, 0] > 0
        >>> wins.shape
        (100,)
    """
    rules = make_rules(rules)
    games = checks.whole_number("games", games, 1)
    require_memory(f"games={games:,}", games * (_RESULT.itemsize + 20 + 8 * rules.players))
    first = checks.whole_number("first", first, 0, MAX_INDEX - games)
    key = key_for(seed, stream)
    given = encode_deal(None if deal is None else read_deal(deal, rules))
    threads = check_threads(threads)
    seating = Seating(load_seats(agents, rules.players, rules))
    threads = threads if seating.thread_safe else 1

    results = np.zeros(games, _RESULT)
    # Compiled strategies get several shards a thread, so that a slow core holds nobody up.
    shard = min(-(-games // (threads * (1 if seating.choosers else 16))), _SHARD)
    stopped = threading.Event()

    def play_shard(start: int) -> None:
        part = results[start : start + shard]
        _play(rules, seating, key, given, first + start, part, stopped.is_set)

    try:
        in_threads(play_shard, range(0, games, shard), threads)
    finally:
        stopped.set()
    return Results(rules, results)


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
    course = Course(rules, seed, deal, index, "evaluation", seating.settings())
    seating.play_opponents(course)
    return game_of(course)


def _play(
    rules: Rules,
    seating: Seating,
    key: np.uint64,
    given: Array,
    first: int,
    results: Array,
    is_stopped: Callable[[], bool],
) -> None:
    size = min(len(results), _ROWS, *(agent.batch_limit for agent in seating.agents))
    size = size if seating.choosers else 1
    detect_cycles = all(agent.deterministic for agent in seating.agents)
    positions = Positions(rules, size, seating.history, detect_cycles)
    settings = seating.settings()
    positions.games["strategy"], positions.games["memory"] = (
        settings["strategy"],
        settings["memory"],
    )
    playing, actions = np.full(size, -1), np.full(size, -1)
    state = (positions.rule_record, positions.games, positions.cards, playing, actions)
    started = 0
    while not is_stopped() and (started < len(results) or playing.max() >= 0):
        before = playing.copy()
        started = play_series(*state, key, given, first, started, results)
        if seating.choosers:
            ended = np.flatnonzero(playing != before)
            seating.forget(positions, ended)
            seating.answer(positions, np.flatnonzero(playing >= 0), actions)


def records_of(results: Results) -> Array:
    """One record for each game: `battles`, `wars`, `period`, and the codes `outcome`, `sharers`."""
    return results._games
