"""`war play`"""

import contextlib
import itertools
from pathlib import Path
from typing import Annotated

import typer

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli import play_screen as screen
from war_env.experiments.cli.keyboard import read_key, single_keys
from war_env.experiments.tables import one_line
from war_env.game.game import Game
from war_env.game.replays import save_replay
from war_env.game.seeds import fresh_seed
from war_env.policy.agent import Agent
from war_env.policy.names import load, load_seats
from war_env.render.text import LEGEND, tell_events
from war_env.ruleset import Rules
from war_env.support import checks

_BATTLES_TOLD = 12


class Table:
    """A game with one human at it. It only moves to positions that were reached in full."""

    def __init__(self, game: Game, seat: int, opponents: list[Agent], stand_in: Agent) -> None:
        self.game, self.seat, self.stand_in = game, seat, stand_in
        self.agents: list[Agent | None] = [*opponents[:seat], None, *opponents[seat:]]
        self.names = [
            "you"
            if agent is None
            else one_line(agent.name)
            if len(opponents) == 1
            else f"{one_line(agent.name)} {other}"
            for other, agent in enumerate(self.agents)
        ]
        self._earlier: list[Game] = []

    def play(self) -> None:
        self._move(None)
        while not self.game.over:
            print(f"\n{screen.decision(self.game, self.names)}")
            if not self._take_key():
                return

    def _take_key(self) -> bool:
        """Ask until a key changes the game. False if the player leaves."""
        keys = screen.keys_for(self.game)
        while True:
            print("> ", end="")
            key = read_key()
            key = key if key in keys else key.lower()
            print(key if key.isprintable() else "")
            if key in keys:
                self._earlier.append(self.game.copy())
                self._move(keys[key])
            elif key == screen.HAND_OVER:
                self.agents[self.seat] = self.stand_in
                print(f"{one_line(self.stand_in.name)} plays the rest for you.")
                self._move(self.stand_in.decide(self.game))
            elif key == screen.UNDO and self._earlier:
                self.game = self._earlier.pop()
                print(f"Back to battle {self.game.battles}.")
            elif key != screen.LEAVE:
                print(self._answer(key, keys))
                continue
            return key != screen.LEAVE

    def _answer(self, key: str, keys: dict[str, int]) -> str:
        if key == screen.HINT:
            action = load("search:rollouts=64").decide(self.game)
            return f"Search would choose {screen.action_name(self.game, action)}."
        if key == screen.UNDO:
            return "There is nothing to undo."
        return f"That key does nothing here. Press {' or '.join(keys)}, or:\n{screen.COMMANDS}"

    def _move(self, action: int | None) -> None:
        """Take the human's action, have the agents answer, and tell what happened."""
        game, events, before = self.game, [], self.game.course.snapshot()
        try:
            while True:
                if action is not None:
                    game.apply(action)
                events += game.events
                agent = None if game.player is None else self.agents[game.player]
                if agent is None:
                    break
                action = agent.decide(game)
        except BaseException:
            game.course.restore(before)
            raise
        lines = list(tell_events(game.rules, events, self.names.__getitem__))
        if len(lines) > _BATTLES_TOLD:
            print(f"... {len(lines) - _BATTLES_TOLD:,} battles, and then:")
        for line in lines[-_BATTLES_TOLD:]:
            print(line)


@options.with_rules()
def command(
    rules: Rules,
    against: Annotated[
        list[str] | None,
        typer.Option(help="An agent; repeat it for each other seat. [default: counter]"),
    ] = None,
    seat: Annotated[int, options.count_option("Yours.")] = 0,
    seed: Annotated[int | None, options.count_option("Which deal; by default a new one.")] = None,
    deal: options.DealText = None,
    hand_to: Annotated[str, typer.Option(help="The agent that goes on for you.")] = "search",
    save: Annotated[Path | None, typer.Option(help="Save the replay here without asking.")] = None,
) -> None:
    """Play in the terminal, one key for each decision."""
    seat = checks.whole_number("seat", seat, 0, rules.players - 1)
    if save:
        options.check_target(save, "replay")
    named = against or ["counter"]
    opponents = load_seats(named if len(named) > 1 else named[0], rules.players - 1, rules)
    seed = fresh_seed() % 10**6 if seed is None else seed
    game = Game(rules, seed, options.given_deal(deal, rules))
    table = Table(game, seat, opponents, load_seats(hand_to, 1, rules)[0])

    with single_keys():
        print(f"War: {ruleset.describe(rules)}, seed {seed}. Piles read from the top; ? is unseen.")
        print(f"{LEGEND}.\n{screen.COMMANDS}\n")
        try:
            with contextlib.suppress(EOFError):
                table.play()
        finally:
            _offer_replay(table.game, save)


def _offer_replay(game: Game, path: Path | None) -> None:
    if path is None:
        names = (Path(f"war-replay-{number}.json") for number in itertools.count(1))
        path = next(name for name in names if not name.exists())
        print(f"\nSave the replay as {path}? [y/n] ", end="")
        try:
            wanted = read_key().lower() == "y"
        except EOFError:
            wanted = not game.over and bool(game.course.actions)  # with no answer, lose nothing
        print()
        if not wanted:
            return
    save_replay(game, path)
    print(f"Saved. To see it again: war replay {one_line(str(path))}")
