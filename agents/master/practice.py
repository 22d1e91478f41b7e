"""The compiled half of learning: games of the network against itself, and their inputs as rows."""

import numpy as np

from war_env.agents.master.actions import OPTION, OPTIONS, OPTIONS_SIZE, START, describe
from war_env.agents.master.inputs import MOST_NOTES, NOTES_SIZE
from war_env.agents.master.network import JUDGEMENT_SIZE, draw, judge
from war_env.agents.master.search import take_and_wait
from war_env.engine.compiler import kernel, stack_array
from war_env.engine.dice import below, decision_roll, nth
from war_env.engine.drivers.play import WAITING, play_on
from war_env.engine.rules.dealing import deal
from war_env.engine.state import Array

_BATTLES = 200  # in a game at most, plus its row, so that the rows fall out of step
_STRIDE = 6  # decisions between two that are searched, on average


@kernel
def play_further(
    rule_sets: Array,
    games: Array,
    cards: Array,
    weights: Array,
    temperature: float,
    stream: np.uint64,
    dealt: int,
    no_deal: Array,
) -> int:
    """Take a few decisions in each game. Returns the new number of games `dealt`."""
    options, out = stack_array(OPTIONS_SIZE, np.int64), stack_array(JUDGEMENT_SIZE, np.float64)
    rules = rule_sets[0]
    for row in range(len(games)):
        game = games[row]
        waits = 0 < game.battles < _BATTLES + row
        for _ in range(1 + below(decision_roll(game), 2 * _STRIDE - 1) if waits else 0):
            if waits:
                judge(rules, game, cards[row], weights, options, out)
                option = draw(out, options[OPTIONS], temperature, nth(decision_roll(game), 0))
                waits = take_and_wait(rules, game, cards[row], options[OPTION + option])
        while not waits:
            deal(rules, game, cards[row], stream, dealt, no_deal)
            waits, dealt = play_on(rules, game, cards[row], _BATTLES) == WAITING, dealt + 1
    return dealt


@kernel
def list_inputs(
    rule_sets: Array,
    games: Array,
    cards: Array,
    tried: Array,
    starts: Array,
    columns: Array,
    numbers: Array,
) -> None:
    """A sparse matrix, with a row for each game and action that was `tried`."""
    notes, amounts = stack_array(NOTES_SIZE, np.int64), stack_array(MOST_NOTES, np.float32)
    options, line, end = stack_array(OPTIONS_SIZE, np.int64), 0, 0
    for row in range(len(games)):
        describe(rule_sets[0], games[row], cards[row], options, notes, amounts)
        for option in range(options[OPTIONS]):
            if tried[row, options[OPTION + option]]:
                skipped = options[START + option] - options[START]
                for index in range(options[START + option + 1] - skipped):
                    at = index + skipped * (index >= options[START])
                    columns[end], numbers[end] = notes[at], amounts[at]
                    end += 1
                line += 1
                starts[line] = end
