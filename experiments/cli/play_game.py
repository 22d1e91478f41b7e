"""A game at the terminal, from seating the players to saving its replay."""

import contextlib
import itertools
from pathlib import Path

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli import play_screen as screen
from war_env.experiments.cli.keyboard import read_key, single_keys
from war_env.experiments.cli.play_table import GameSession
from war_env.experiments.tables import one_line
from war_env.game.game import Game
from war_env.game.replays import save_replay
from war_env.game.seeds import fresh_seed
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.render.telling import LEGEND
from war_env.render.text import PACKET_LEGEND
from war_env.ruleset import Rules
from war_env.support import checks

_HUMAN = "human"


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
    has_decisions = rules.winnings == "bottom" or rules.prisoners
    turns_cards = not has_decisions if turn_cards is None else turn_cards
    session = GameSession(
        game, agents, [own or "you" for own in names], substitute, view, turns_cards
    )

    with single_keys():
        print(f"War: {ruleset.describe(rules)}, seed {seed}. Piles read from the top; ? is unseen.")
        print(f"{LEGEND}.")
        if rules.secret_order:
            print(f"{PACKET_LEGEND}.")
        print(f"{screen.COMMANDS}\n" if has_decisions else "")
        try:
            with contextlib.suppress(EOFError):
                session.play()
        finally:
            session.game.course.names = [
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
            wanted = not game.over and bool(game.course.actions)  # with no answer, lose nothing
        print()
        if not wanted:
            return
    save_replay(game, path)
    print(f"Saved. To see it again: war replay {one_line(str(path))}")
