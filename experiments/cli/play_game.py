"""A game at the terminal, from seating the players, through each key, to saving its replay."""

import collections
import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from war_env import ruleset
from war_env.engine.state import NOBODY, SEES_ALL
from war_env.experiments.cli import options
from war_env.experiments.cli import play_screen as screen
from war_env.experiments.cli.keyboard import read_key, single_keys, wait_for
from war_env.experiments.cli.terminal import alternate_screen, wipe
from war_env.experiments.evaluation.tables import one_line
from war_env.game.game import Game
from war_env.game.replays import save_replay
from war_env.game.seeds import fresh_seed
from war_env.game.story import Event, Narrator, seen_by
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.render.telling import LAID, LEGEND, Teller, cards_line, seat_names, short_name
from war_env.render.text import PACKET_LEGEND
from war_env.ruleset import Rules
from war_env.support import checks

_HUMAN = "human"
_BATTLES_SHOWN = 12


def play_game(
    rules: Rules,
    *,
    against: list[str],
    name: str,
    seat: int,
    view: str,
    turn_cards: bool | None,
    seed: int | None,
    deal: str | None,
    hand_to: str,
    save: Path | None,
) -> None:
    agents, names = _seated(against, seat, name, rules)
    substitute = load_seats(hand_to, 1, rules)[0]
    seed = fresh_seed() % 10**6 if seed is None else seed
    game = Game(rules, seed, options.given_deal(deal, rules))
    turns_cards = not rules.has_decisions if turn_cards is None else turn_cards
    session = GameSession(
        game, agents, [own or "you" for own in names], substitute, view, turns_cards
    )

    with single_keys():
        print(f"War: {ruleset.describe(rules)}, seed {seed}. Piles read from the top; ? is unseen.")
        print(f"{LEGEND}.")
        if rules.secret_order:
            print(f"{PACKET_LEGEND}.")
        print(f"{screen.COMMANDS}\n" if rules.has_decisions else "")
        try:
            with contextlib.suppress(EOFError):
                session.play()
        finally:
            session.game.state.names = [
                (own or _HUMAN) + ("" if first is last else f", then {substitute.name}")
                for own, first, last in zip(names, agents, session.agents, strict=True)
            ]
            _offer_replay(session.game, save)


def _seated(
    against: list[str], seat: int, name: str, rules: Rules
) -> tuple[list[Agent | None], list[str]]:
    """Return each seat's agent (None for a person) and name. A lone person's may be empty."""
    others = rules.players - 1
    if len(against) not in (1, others):
        raise ValueError(f"the number of agents must be {others} here, not {len(against)}")
    wanted = against * others if len(against) == 1 else list(against)
    wanted.insert(seat, f"{_HUMAN}:{name}")
    parts = [text.partition(":") for text in wanted]
    people = {
        at: own for at, (kind, _, own) in enumerate(parts) if checks.plain_name(kind) == _HUMAN
    }
    named = [text for at, text in enumerate(wanted) if at not in people]
    loaded = iter(load_seats(named, len(named), rules))
    agents = [None if at in people else next(loaded) for at in range(rules.players)]
    is_shared = len(people) > 1
    return agents, [
        agent.name if agent else people[at].strip() or (f"Player {at + 1}" if is_shared else "")
        for at, agent in enumerate(agents)
    ]


def _offer_replay(game: Game, path: Path | None) -> None:
    if path is None:
        names = (Path(f"war-replay-{number}.json") for number in itertools.count(1))
        path = next(name for name in names if not name.exists())
        print(f"\nSave the replay as {path}? [y/n] ", end="")
        try:
            wanted = read_key().lower() == "y"
        except EOFError:
            wanted = not game.over and bool(game.state.actions)  # with no answer, lose nothing
        print()
        if not wanted:
            return
    save_replay(game, path)
    print(f"Saved. To see it again: war replay {one_line(str(path))}")


class GameSession:
    """A game at the terminal. The seats whose agent is None belong to people."""

    def __init__(
        self,
        game: Game,
        agents: list[Agent | None],
        names: list[str],
        substitute: Agent,
        view: str,
        turns_cards: bool,
    ) -> None:
        self.game, self.agents, self.substitute, self.view = game, list(agents), substitute, view
        self.names = seat_names(len(names), names)
        self._is_shared = agents.count(None) > 1
        side = SEES_ALL if view == "open" else NOBODY if self._is_shared else agents.index(None)
        self._log = BattleLog(game, side, self.names, turns_cards)
        self._undo_stack: list[tuple[Game, list[Agent | None]]] = []
        self._announcement = ""  # for all to read, once no secret is on the screen

    def play(self) -> None:
        """Play to the end. Raises EOFError if the players leave before."""
        self._move(None)
        # The view "table" tests the memory, so it leaves nothing to scroll back to.
        with alternate_screen() if self.view == "table" else contextlib.nullcontext():
            while not self.game.over:
                if self.view == "table":
                    wipe(screen.COMMANDS)
                self._catch_up()
                if self._has_secrets():
                    self._decide_in_private()
                else:
                    self._decide(echo=True)
        self._catch_up()
        print(cards_line(self.names, self.game.state.states.counts(0)))

    def _catch_up(self) -> None:
        print(self._announcement, end="")
        self._announcement = ""
        self._log.catch_up()

    def _has_secrets(self) -> bool:
        hides_orders = self.game.rules.secret_order and self.view != "open"
        return self._is_shared and (hides_orders or self.game.phase == "play")

    def _decide_in_private(self) -> None:
        """Take one person's decisions in one battle on the alternate screen."""
        game, turn = self.game, (self.game.player, self.game.battles)
        name = self.names[game.player or 0]
        print(f"\nOver to {name}; the others look away.  [space] ready  [{screen.LEAVE}] leave")
        if wait_for(screen.LEAVE) == screen.LEAVE:
            raise EOFError
        with alternate_screen():
            print(f"For {name} alone.\n{screen.COMMANDS}\n\n{self._log.latest}")
            while self.game is game and (game.player, game.battles) == turn and self._has_secrets():
                self._decide(echo=False)

    def _decide(self, echo: bool) -> None:
        """Ask until a key changes the game."""
        print(f"\n{screen.decision(self.game, self.names, self.view, self._is_shared)}")
        keys, seat = screen.keys_for(self.game), self.game.player or 0
        while True:
            print("> ", end="")
            key = read_key()
            key = key if key in keys else key.lower()
            print(key if echo and key.isprintable() else "")
            if key in keys:
                self._undo_stack.append((self.game.copy(), list(self.agents)))
                return self._move(keys[key])
            if key == screen.HAND_OVER:
                self.agents[seat] = self.substitute
                substitute = short_name(self.substitute.name)
                self._announcement = f"{substitute} plays the rest for {self.names[seat]}.\n"
                self._log.turns_cards &= None in self.agents
                return self._move(None)
            if key == screen.UNDO and self._undo_stack:
                self.game, self.agents = self._undo_stack.pop()
                self._announcement = f"Back to battle {self.game.battles}.\n"
                return self._log.go_back_to(self.game)
            if key == screen.LEAVE:
                raise EOFError
            print(self._answer(key, keys))

    def _answer(self, key: str, keys: dict[str, int]) -> str:
        if key == screen.HINT:
            return screen.hint(self.game)
        if key == screen.UNDO:
            return "There is nothing to undo."
        return f"That key does nothing here. Press {' or '.join(keys)}, or:\n{screen.COMMANDS}"

    def _move(self, action: int | None) -> None:
        """Apply a person's action and the agents' answers; on any error, apply none."""
        game, before = self.game, self.game.state.snapshot()
        try:
            if action is not None:
                game.apply(action)
            while game.player is not None and (agent := self.agents[game.player]):
                game.apply(_action_of(agent, game))
        except BaseException:
            game.state.restore(before)
            raise


def _action_of(agent: Agent, game: Game) -> int:
    try:
        return int(agent.decide(game))
    except EOFError as error:  # which must not be taken for the players leaving
        raise ValueError(f"agent {short_name(agent.name)} raised EOFError: {error}") from error


class BattleLog:
    """Prints what `side` saw of a game, which has already run on to its next decision."""

    def __init__(self, game: Game, side: int, names: list[str], turns_cards: bool) -> None:
        self._side, self._names, self.turns_cards = side, names, turns_cards
        self._start(game)

    def _start(self, game: Game) -> None:
        self._state, self._narrator = game.state, Narrator(game.state.start)
        self._teller = Teller(game.state, self._side, self._names)
        self.latest = ""  # the line told last

    def go_back_to(self, game: Game) -> None:
        self._start(game)
        self._narrator.skip(game.state.actions)

    def _battles(self) -> Iterator[tuple[list[Event], tuple[int, ...]]]:
        """Yield the events of each unprinted battle, and each seat's card count after it."""
        events: list[Event] = []
        counts: tuple[int, ...] = ()
        for event in self._narrator.events(self._state.actions):
            if events and event.battle != events[0].battle:
                yield events, counts
                events = []
            events.append(event)
            counts = self._narrator.states.counts(0)
        if events:
            yield events, counts

    def catch_up(self) -> None:
        """Print the battles since the last call. Raises EOFError if the players leave."""
        pending: collections.deque[list[Event]] = collections.deque(maxlen=_BATTLES_SHOWN)
        waits, count = self.turns_cards, 0
        for events, counts in self._battles():
            is_new = events[0].kind in LAID
            waits = waits and (not is_new or _wants_one_battle())
            if waits:
                self._tell(events)
                if is_new:
                    print(f"  {cards_line(self._names, counts, 'Cards')}")
            else:
                pending.append(events)
                count += 1
        if count > len(pending):
            print(f"... {count - len(pending):,} battles, and then:")
        for events in pending:
            self._tell(events)

    def _tell(self, events: list[Event]) -> None:
        self.latest = self._teller.line(list(seen_by(events, self._state.rules, self._side)))
        print(self.latest)


def _wants_one_battle() -> bool:
    prompt = f"[space] turn a card  [{screen.RUN_ON}] run on  [{screen.LEAVE}] leave > "
    key = wait_for(screen.RUN_ON + screen.LEAVE, prompt)
    if key == screen.LEAVE:
        raise EOFError
    return key == " "
