"""The stages of a solve, in steps after each of which the work can be put aside."""

from collections.abc import Callable, Iterator

import numpy as np

from war_env.agents.solver.battles import list_battles
from war_env.agents.solver.first_pass import value_first_pass
from war_env.agents.solver.layout import HALVES, SCORES, VALUES, TableLayout
from war_env.agents.solver.lookup import Solved
from war_env.agents.solver.retrograde import first_scores, score_known
from war_env.agents.solver.space import fresh_deal
from war_env.agents.solver.summary import Summary
from war_env.engine.state import Array

Progress = Callable[[int, int, str], None]

OPEN_PLAY, DECISIONS, FIRST_PASS, DONE = range(4)
STAGE_NAMES = ("open play", "decisions", "first pass")
_PERCENT = 100


def solved_from(layout: TableLayout, work: dict[str, Array]) -> Solved:
    return Solved(work["scores"], work["halves"], work["values"], layout.starts, layout.table)


def is_done(work: dict[str, Array]) -> bool:
    return bool(work) and work["step"][0] == DONE


def steps(layout: TableLayout, work: dict[str, Array]) -> Iterator[tuple[int, int, str]]:
    """Continue a solve, and yield the arguments of a `Progress` after each step.

    `work` is empty at first. It can be stored at any moment, since its "step" changes last and a
    step can be repeated.
    """
    space, positions = layout.space, int(layout.counts[layout.table == SCORES].sum())
    positions *= space.cards
    battles, wins = list_battles(space)
    if not work:
        summary, step = np.zeros(0, np.int64), np.array([OPEN_PLAY, 1, 0])
        work.update(scores=first_scores(layout), summary=summary, step=step)

    if work["step"][0] == OPEN_PLAY:
        _, level, done = work["step"].tolist()
        for next_level, told in score_known(layout, wins, work["scores"], level):
            done += told
            work["step"] = np.array([OPEN_PLAY, next_level, done])
            yield done, positions, STAGE_NAMES[OPEN_PLAY]
        work["step"] = np.array([DECISIONS, 0, 0])
    del wins

    if work["step"][0] == DECISIONS:
        yield 0, positions, STAGE_NAMES[DECISIONS]
        if space.root == fresh_deal(space.rules):
            counting = Summary(layout, work["scores"])
            for followed in counting.follow_deals(battles):
                yield followed, positions, STAGE_NAMES[DECISIONS]
            work["summary"] = counting.numbers()
            del counting
        halves, values = np.zeros(layout.sizes[HALVES], np.int8), np.zeros(layout.sizes[VALUES])
        work.update(halves=halves, values=values, step=np.array([FIRST_PASS, 0, 0]))

    solved = solved_from(layout, work)
    for layers, share in value_first_pass(layout, battles, solved, int(work["step"][1])):
        work["step"] = np.array([FIRST_PASS, layers, 0])
        yield int(_PERCENT * share), _PERCENT, STAGE_NAMES[FIRST_PASS]
    work["step"] = np.array([DONE, 0, 0])
