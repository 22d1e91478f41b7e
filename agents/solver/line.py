"""One deal, solved and played out."""

import dataclasses

import numpy as np

from war_env import migrations
from war_env.agents.solver.players import Exact
from war_env.agents.solver.space import covered, without_early_cut
from war_env.game.deals import Deal, read_deal
from war_env.game.game import Game
from war_env.game.state_batch import FIRST_ROW
from war_env.policy import asking
from war_env.render.telling import Teller
from war_env.ruleset import Rules
from war_env.simulation import play_until_cycle


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Line:
    """Perfect play on one deal, with every card in sight. As text it is a line for each battle.

    Args:
        value: +1 if seat 0 can force a win, -1 if seat 1 can, else 0.
        battles: The length of the win, if the loser holds out as long as possible. It is None if
            nobody wins.
        period: How many of the last battles repeat for ever; 0 if the game ends.
        actions: The decisions of both seats, in order, for `Game.apply`.
        game: The `Game` after them, to save or draw. An endless game is cut after one cycle.

    Example:
        >>> line = war_env.agents.solve_deal("classic", "A K / 2 3")
        >>> line.value, line.battles, line.game.winners
        (1, 2, [0])
        >>> print(str(line).splitlines()[0])
        Battle 1: A v 2; seat 0 won; seat 0 put 2 A under
    """

    value: int
    battles: int | None
    period: int
    actions: list[int]
    game: Game = dataclasses.field(compare=False)

    def __str__(self) -> str:
        events = (event for event in self.game.story() if event.kind != "game_cut")
        return "\n".join(Teller(self.game.state).lines(events))


def solve_deal(rules: Rules | str, deal: Deal) -> Line:
    """The winning `Line` of a deal. Only its own cards are solved, so the deck may be any size.

    Args:
        rules: As for `solve`.
        deal: Of about twelve cards at most, or sixteen of four ranks; see `war_env.read_deal`.

    Example:
        >>> war_env.agents.solve_deal("classic", "2 3 / A K").value
        -1
    """
    return line_of(Exact("open"), without_early_cut(rules), deal)


def line_of(agent: Exact, rules: Rules, deal: Deal) -> Line:
    """Play a deal out perfectly. The `rules` must have no cut, and `agent` must see every card."""
    piles = read_deal(deal, rules)
    value, battles = deal_result(agent, rules, piles)
    game, period = play_until_cycle(rules, agent, deal=piles)
    actions = [int(action) for piece in game.state.story.all_decisions() for action in piece]
    return Line(value, battles, period, actions, game)


def deal_result(agent: Exact, rules: Rules, deal: Deal) -> tuple[int, int | None]:
    """The value of a deal for seat 0, and in how many battles a win is forced."""
    game = Game(covered(rules), deal=deal)
    if game.over:
        value = round(game.payoffs[0])
        return value, game.battles if value else None
    asking.prepare(agent, rules)
    tables, _, edges, _ = agent._look_up(game.state.states, FIRST_ROW)[-1]
    score = tables.score(edges[0])
    value = int(np.sign(score)) * (-1 if game.player else 1)
    return value, game.battles + abs(score) - 1 if value else None
