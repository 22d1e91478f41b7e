"""The core of `Batch` and the vector envs: rows of games that step together."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env import migrations
from war_env.choices import REWARD_NAMES, VIEWS
from war_env.engine.compiler import unchecked
from war_env.engine.drivers import many_games
from war_env.engine.drivers.learner import ANY_SEAT, OPTIONS, take_seats
from war_env.engine.drivers.networks import run_rows_against
from war_env.engine.state import BETWEEN, GAME, Array, encode_rules
from war_env.envs.config import Block, CurrentView, EnvConfig, share_rows
from war_env.envs.threaded_step import NO_ACTIONS, RowSpan, ThreadedStep, share_out
from war_env.game.deals import encode_deals
from war_env.game.game_state import GameState
from war_env.game.seeds import fresh_seed, key_for
from war_env.game.state_batch import FIRST_ROW, StateBatch, by_field_name, observer_for
from war_env.observation import Layout, layout
from war_env.policy import asking
from war_env.policy.agent import Agent, check_actions
from war_env.policy.names import AgentLike
from war_env.policy.seating import Seating
from war_env.ruleset import NO_CUT, Rules
from war_env.support import checks
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads, new_lock

MAX_BATCH = 1 << 22
AUTORESET = ("same_step", "next_step")
_CUT_FLAGS = {
    None: many_games.BOTH_FLAGS,
    True: many_games.ONLY_TERMINATED,
    False: many_games.ONLY_TRUNCATED,
}
_NOT_KEPT = np.empty(0)
_INT64 = np.dtype(np.int64)
_OWN_ROWS = np.zeros(0, np.int64)


class Report(NamedTuple):
    """How a step or a reset has left every row."""

    observations: Array
    masks: Array
    seats: Array
    opponents: Array  # which member of a mixture
    rewards: Array
    flags: Array  # the four below, in one piece
    earned: Array  # the learner's column of `rewards`
    terminated: Array
    truncated: Array
    illegal: Array
    cut: Array
    outcome: Array  # the memory of `rewards`, `flags` and `earned`, which a step begins by clearing
    acted: Array  # the seats before it
    faced: Array  # and the opponents


class _Plan(NamedTuple):
    """The kernel calls that fill a report, with the objects that they were planned for."""

    report: Report
    states: StateBatch
    settings: Array
    networks: Any
    spans: list[RowSpan]


@migrations.stored
class VectorCore:
    """Steps many games at once. The arguments are those of `Batch`.

    Kernels check nothing, so every method takes the `lock`. A step that asks opponents in Python is
    undone by any exception. Any other step is too quick to pay for a copy, so if it is interrupted,
    whatever is called next finishes it first.
    """

    def __init__(
        self,
        rule_sets: Sequence[Rules],
        size: int,
        seed: int | None,
        config: EnvConfig,
        *,
        opponent: AgentLike | Sequence[AgentLike] | None = None,
        seat: int | None = None,
        autoreset: str = "same_step",
        threads: int | None = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        self.rules = rules = rule_sets[0]
        self.size = size = checks.whole_number("the number of envs", size, 1, MAX_BATCH)
        self.blocks = share_rows([config.layout(own) for own in rule_sets], size)
        self.layout = self.blocks[0].layout
        self._strict, self._copy = config.strict, checks.flag("copy", copy)
        self._threads = min(check_threads(threads), size)
        self._stream = config.stream
        if opponent is None and seat is not None:
            raise ValueError("seat needs an opponent: without one, you play every seat")
        self._seating = Seating([])
        if opponent is not None:
            self._seating = Seating.against(opponent, seat, *rule_sets)
        self.settings = settings = self._seating.settings.copy()
        settings["reward"] = REWARD_NAMES.index(config.reward)
        settings["autoreset"] = AUTORESET.index(checks.one_of("autoreset", autoreset, AUTORESET))
        settings["terminal_cut"] = _CUT_FLAGS[config.terminal_cut]
        if max_episode_steps not in (None, -1):  # Gymnasium has both for no limit
            limit = checks.whole_number("max_episode_steps", max_episode_steps, 1, NO_CUT)
            settings["step_limit"] = limit

        history = max(self.layout.history, self._seating.history)
        per_game = GAME.itemsize + int(encode_rules(rules, history)["row_size"][0])
        require_memory(f"{size:,} envs", size * (3 * per_game + 8 * self.layout.size))
        self.states = StateBatch(rules, size, history)
        self._finals = self.states.scratch(size)  # the game that ended last in each row
        self._rows = np.zeros(size, many_games.ROW)  # how far each has come
        self._start_afresh()
        self._last = self._new_report(*np.zeros((2, size), np.int64))
        self.reset(fresh_seed() if seed is None else seed)

    def _start_afresh(self) -> None:
        self.lock = new_lock()
        self._no_deals = np.zeros((self.size, 1), np.uint8)
        self._under_way: tuple[ThreadedStep, Report] | None = None
        self._spare: Report | None = None  # without `copy`: the one before the last, to be reused
        self._plans: list[_Plan] = []  # without `copy`: those of the last two steps
        self._networks = self._networks_of(self._seating)  # None if an opponent needs Python

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            illegal = self.last.illegal.copy()
            changing: dict[str, Any] = {
                "positions": self.states.copy(),
                "finals": self._finals.copy(),
            }
            changing |= {"rows": self._rows.copy(), "illegal": illegal}
        settings = {name: int(self.settings[name][0]) for name in OPTIONS}
        layouts = [block.layout for block in self.blocks]
        fixed = {"layouts": layouts, "seating": self._seating, "settings": settings}
        options = {"strict": self._strict, "threads": self._threads, "stream": self._stream}
        return changing | fixed | options | {"copy": self._copy, "format": migrations.FORMAT}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        saved = migrations.upgraded(self, saved)
        self.states, self._finals = saved["positions"], saved["finals"]
        self.rules, self.size = self.states.rules, len(self.states)
        self.blocks = share_rows(saved["layouts"], self.size)
        self.layout, self._seating = self.blocks[0].layout, saved["seating"]
        self._strict, self._threads = saved["strict"], saved["threads"]
        self._stream, self._copy = saved["stream"], saved["copy"]
        self.settings = self._seating.settings.copy()
        for name in saved["settings"].keys() & OPTIONS:
            self.settings[name] = saved["settings"][name]
        self._rows = by_field_name(saved["rows"], many_games.ROW)
        self._start_afresh()
        seen, masks, seats = self.observe()
        opponents = self.states.games["opponent"].astype(np.int64)
        self._last = Report(seen, masks, seats, opponents, *self._new_report(seats, opponents)[4:])
        self._last.illegal[:] = saved["illegal"]

    def reset(self, seed: Any = None, deals: Any = None, chosen: Array | None = None) -> Report:
        """Start new games in the `chosen` rows, or in all."""
        with self.lock:
            given = self._no_deals
            if deals is not None:
                given = encode_deals(self._one_each("deals", deals), self.rules)
            if chosen is None and self._under_way:
                self._under_way[0].abandon()
            else:
                self.settle()
            rows, chosen = self._rows.copy(), np.ones(self.size, bool) if chosen is None else chosen
            self._seed(rows, seed)
            rows["stage"], rows["opponent_action"] = many_games.DEALING, -1
            rows[~chosen] = self._rows[~chosen]
            return self._run_or_undo(NO_ACTIONS, given, rows, np.flatnonzero(chosen))

    def _seed(self, rows: Array, seed: Any) -> None:
        if isinstance(seed, list | tuple | np.ndarray):
            for row, own in zip(rows, self._one_each("seeds", seed), strict=True):
                if own is not None:
                    row["stream"], row["next_index"] = key_for(own, self._stream), 0
                    row["stride"] = 1
        elif seed is not None:
            rows["stream"], rows["stride"] = key_for(seed, self._stream), self.size
            rows["next_index"] = np.arange(self.size)

    def _one_each(self, name: str, values: Any) -> Any:
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise ValueError(f"{name} must be a list, not {checks.shown(values)}")
        if len(values) != self.size:
            raise ValueError(f"{name} must be one for each of {self.size} envs, not {len(values)}")
        return values

    def start_from(self, starts: Sequence[GameState]) -> Report:
        """Go on from these games, by default in the seat that is to decide."""
        with self.lock:
            rows, settings = self._rows.copy(), self.settings.copy()
            for row, state in enumerate(starts):
                with state.lock:
                    own = state.states.pick(FIRST_ROW, self.states.history)
                if self._seating.learner == ANY_SEAT:
                    settings["learner"] = max(own.games["player"][0], 0)
                take_seats(own.rule_record, own.games[0], settings[0])
                self.states.games[row], self.states.cards[row] = own.games[0], own.cards[0]
            rows["stage"], rows["next_index"] = many_games.OPENING, np.arange(self.size)
            return self._run_or_undo(NO_ACTIONS, self._no_deals, rows, np.arange(self.size))

    def set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        """Change the opponent, from each row's next game on."""
        with self.lock:
            self.settle()
            rule_sets = [block.layout.rules for block in self.blocks]
            seating = self._seating.replaced(opponent, rule_sets, self.states)
            settings, games = seating.settings.copy(), (self.states, self._finals)
            for name in OPTIONS:
                settings[name] = self.settings[name]
            if seating.history > self.states.history:
                every = np.arange(self.size)
                games = games[0].pick(every, seating.history), games[1].pick(every, seating.history)
            table = seating, self._networks_of(seating), settings
            (self._seating, self._networks, self.settings), (self.states, self._finals) = (
                table,
                games,
            )

    # Stepping

    @property
    def last(self) -> Report:
        """The report of the latest step or reset, without its observations."""
        with self.lock:
            self.settle()
            return self._last

    def step(self, actions: Any) -> Report:
        actions = self._checked(actions)
        with self.lock:
            if self._under_way:
                self.settle()
            if self._strict:
                self._refuse_illegal(actions)
            if self._networks is None:
                report = self._run_or_undo(actions, self._no_deals, self._rows.copy())
            else:
                report = self._run(actions, self._step_plan())
            if (seating := self._seating.without_leavers(self.states)) is not self._seating:
                self._seating, self._networks = seating, self._networks_of(seating)
            return report

    def _checked(self, actions: Any) -> Array:
        """A copy of the actions. For what `argmax` returns, a kernel is quicker than numpy."""
        highest = self.layout.actions - 1
        if (
            type(actions) is np.ndarray
            and actions.dtype is _INT64
            and actions.shape == (self.size,)
        ):
            copy = np.empty(self.size, _INT64)
            if actions.flags.carray and many_games.copy_actions(actions, highest, copy):
                return copy
        return check_actions(actions, self.size, highest)

    def _networks_of(self, seating: Seating) -> list[Any] | None:
        each = [seating.networks(block.layout.rules) for block in self.blocks]
        return None if seating.choosers and None in each else each

    def _refuse_illegal(self, actions: Array) -> None:
        games = self.states.games, self.states.cards, self._rows
        for fields, start, stop in self.blocks:
            rules = self.states.rules_read_as(fields.rules)[0]
            wrong = many_games.find_illegal(rules, *games, actions, start, stop)
            if wrong >= 0:
                legal = np.flatnonzero(self.observe()[1][wrong]).tolist()
                raise ValueError(
                    f"action {actions[wrong]} is not legal in env {wrong}, which allows {legal}"
                )

    def _run_or_undo(
        self, actions: Array, deals: Array, rows: Array, dropped: Array | None = None
    ) -> Report:
        """Do `_run` on a copy of the games. The games in the rows `dropped` are abandoned."""
        earlier = self._under_way
        before = self.states, self._rows, self._last, earlier
        try:
            self.states, self._rows, self._plans = self.states.copy(), rows, []
            if dropped is not None:
                self._forget(dropped)
            return self._run(actions, self._plan(self._next_report(), deals))
        except BaseException:
            failed = self._under_way
            self.states, self._rows, self._last, self._under_way = before
            if failed and failed is not earlier:
                failed[0].abandon()
            raise

    def _new_report(self, acted: Array, faced: Array) -> Report:
        size, players = self.size, self.rules.players
        outcome = np.zeros((players + 2, size), np.float32)
        rewards, flags = outcome[:players].reshape(size, players), outcome[-1].view(bool)
        flags, seats = flags.reshape(4, size), np.empty((2, size), np.int64)
        results = seats[0], seats[1], rewards, flags, outcome[players]
        each_flag = flags[0], flags[1], flags[2], flags[3]
        return Report(*_new_arrays(self.layout, size), *results, *each_flag, outcome, acted, faced)

    def _next_report(self) -> Report:
        last, spare = self._last, self._spare
        if spare is None or spare.flags is last.flags:
            return self._new_report(last.seats, last.opponents)
        spare.outcome.fill(0)
        if spare.acted is last.seats and spare.observations is last.observations:
            return spare
        return Report(last.observations, *spare[1:-2], last.seats, last.opponents)

    def _plan(self, report: Report, deals: Array) -> _Plan:
        states, finals = self.states, self._finals
        games, cards, spans = states.games, states.cards, []
        state = (self.settings, games, cards, self._rows, deals, finals.games, finals.cards)
        for index, (own, start, stop) in enumerate(self.blocks):
            rules = states.rules_read_as(own.rules)
            observed = (rules, games, cards, _OWN_ROWS, report.seats, own.view_layouts, *report[:2])
            step: Any = many_games.run_rows, (rules, *state, *report[2:7])
            if self._networks and self._networks[index]:
                step = run_rows_against, (*self._networks[index], step[1])
            observe = observer_for(own.rules, rules, own)
            spans.append(RowSpan(step[0], step[1], observe, observed, start, stop))
        return _Plan(report, states, self.settings, self._networks, share_out(spans, self._threads))

    def _step_plan(self) -> _Plan:
        """Return the next step's plan. Without `copy`, two reports and their plans take turns."""
        report = self._next_report()
        for plan in self._plans:
            is_current = plan.report is report and plan.states is self.states
            if is_current and plan.settings is self.settings and plan.networks is self._networks:
                return plan
        plan = self._plan(report, self._no_deals)
        if not self._copy:
            plan.spans[:] = [
                span._replace(step=unchecked(span.step), observe=unchecked(span.observe))
                for span in plan.spans
            ]
            self._plans = [*self._plans[-1:], plan]
        return plan

    def _run(self, actions: Array, plan: _Plan) -> Report:
        self._under_way = ThreadedStep(plan.spans, actions, self._threads), plan.report
        return self._finish()

    def settle(self) -> None:
        """Finish a step that was interrupted."""
        if self._under_way and self._networks is not None:
            self._finish()

    def _finish(self) -> Report:
        assert self._under_way
        step, report = self._under_way
        unfinished = 1
        while unfinished:
            unfinished = step.run()
            if self._networks is None:
                self._ask_opponents()
        if self._copy:
            # Kept, the observations would take memory and crowd the next ones out of the cache.
            self._last, self._under_way = Report(_NOT_KEPT, *report[1:]), None
        else:
            self._spare, self._last, self._under_way = self._last, report, None
        return report

    def _ask_opponents(self) -> None:
        rows = self._rows
        self._forget(np.flatnonzero(rows["games_ended"] != rows["games_forgotten"]))
        self._seating.watch(self.states)  # the learners' decisions too
        waiting = np.flatnonzero(rows["stage"] < many_games.READY)
        for states, _, own in self.by_rules(self.states, waiting):
            self._seating.answer(states, waiting[own], rows["opponent_action"])

    def _forget(self, rows: Array) -> None:
        self._seating.forget(self.states, rows)
        self._rows["games_forgotten"][rows] = self._rows["games_ended"][rows]

    # Observing

    def observe(self, view: str | None = None) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand."""
        with self.lock:
            self.settle()
            seats = _acting_seats(self.states.games, slice(None))
            return *self._observe(self.states, np.arange(self.size), seats, view), seats

    @property
    def current_view(self) -> CurrentView:
        return CurrentView([block.layout for block in self.blocks], list(self.observe()[0]))

    def final_view(
        self, rows: Any, seats: Any = None, view: str | None = None
    ) -> tuple[Array, Array]:
        """The last observations and masks of the games that ended most recently in `rows`."""
        rows = np.ascontiguousarray(np.arange(self.size)[rows])
        with self.lock:
            self.settle()
            if not self._rows["games_ended"][rows].all():
                raise ValueError("final_observations needs rows in which a game has ended")
            if seats is None:
                seats = _acting_seats(self._finals.games, rows)
            else:
                seats = np.broadcast_to(seats, rows.shape)
                seats = check_actions(seats, len(rows), self.rules.players - 1, "seats")
            return self._observe(self._finals, rows, seats, view)

    def by_rules(
        self, states: StateBatch, rows: Array, blocks: Sequence[Block] = ()
    ) -> Iterator[tuple[StateBatch, Layout, Any]]:
        """Yield for each rule set the games under it, its layout, and which of `rows` it has."""
        blocks = blocks or self.blocks
        if len(blocks) == 1:
            yield states, blocks[0].layout, slice(None)
            return
        for fields, start, stop in blocks:
            if (own := (start <= rows) & (rows < stop)).any():
                yield states.under(fields.rules), fields, own

    def _observe(
        self, states: StateBatch, rows: Array, seats: Array, view: str | None
    ) -> tuple[Array, Array]:
        blocks = self.blocks
        if view is not None and checks.one_of("view", view, VIEWS) != self.layout.view:
            layouts = [layout(own.rules, view, own.history) for own, _, _ in blocks]
            blocks = share_rows(layouts, self.size)
        if len(blocks) == 1:
            return states.observe(rows, blocks[0].layout, seats)
        seen, masks = _new_arrays(blocks[0].layout, len(rows))
        for games, fields, own in self.by_rules(states, rows, blocks):
            seen[own], masks[own] = games.observe(rows[own], fields, seats[own])
        return seen, masks

    def ask(
        self, agent: Agent, question: Callable[[Agent, StateBatch, Array], Array], out: Array
    ) -> None:
        """Write an agent's answers to `out`, in the rows that wait for a decision."""
        if agent.stateful:
            has_act = hasattr(getattr(agent, "policy", agent), "act")
            instead = "call its act" if has_act else "ask it about one Game at a time"
            raise ValueError(f"{agent.name} remembers, so seat it as an opponent or {instead}")
        if agent.history > self.states.history:
            raise ValueError(f"{agent.name} needs a batch with history={agent.history}")
        with self.lock:
            self.settle()
            is_waiting = self.states.games["phase"] < BETWEEN
            rows = np.flatnonzero(is_waiting & (self._rows["stage"] == many_games.READY))
            for states, _, own in self.by_rules(self.states, rows) if len(rows) else ():
                asking.prepare(agent, states.rules)
                out[rows[own]] = question(agent, states, rows[own])

    def spent_rows(self) -> Array:
        """Return the rows whose game has ended and has not been replaced."""
        with self.lock:
            self.settle()
            return np.flatnonzero(self._rows["stage"] == many_games.SPENT)


def _new_arrays(fields: Layout, size: int) -> tuple[Array, Array]:
    return np.empty((size, fields.size), fields.dtype), np.empty((size, fields.actions), np.int8)


def _acting_seats(games: Array, rows: Array | slice) -> Array:
    learners = games["learner"][rows]
    return np.where(learners >= 0, learners, np.maximum(games["player"][rows], 0))
