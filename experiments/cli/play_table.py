"""The loop of `war play`: whose turn it is, and what each key does."""

import contextlib

from war_env.engine.state import NOBODY, SEES_ALL
from war_env.experiments.cli import play_screen as screen
from war_env.experiments.cli.keyboard import read_key, wait_for
from war_env.experiments.cli.play_log import BattleLog
from war_env.experiments.cli.terminal import alternate_screen, wipe
from war_env.game.game import Game
from war_env.policy.agent import Agent
from war_env.render.telling import cards_line, seat_names, short_name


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
        print(cards_line(self.names, self.game.course.positions.counts(0)))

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
        game, before = self.game, self.game.course.snapshot()
        try:
            if action is not None:
                game.apply(action)
            while game.player is not None and (agent := self.agents[game.player]):
                game.apply(_action_of(agent, game))
        except BaseException:
            game.course.restore(before)
            raise


def _action_of(agent: Agent, game: Game) -> int:
    try:
        return int(agent.decide(game))
    except EOFError as error:  # which must not be taken for the players leaving
        raise ValueError(f"agent {short_name(agent.name)} raised EOFError: {error}") from error
