"""What `evaluate` returns."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from war_env import migrations
from war_env.experiments.evaluation.measures.match_up import MatchUp
from war_env.experiments.evaluation.stats.intervals import Estimate, are_apart
from war_env.experiments.evaluation.stats.sums import OUTCOME_COLUMNS
from war_env.experiments.evaluation.tables import (
    Block,
    Table,
    blocks_text,
    interval_text,
    one_line,
    percent_text,
)
from war_env.experiments.evaluation.tasks.leaderboard import score_table
from war_env.experiments.evaluation.tasks.published import references
from war_env.experiments.evaluation.tasks.task import CONTROLS, FRESH, FROZEN

FLAG = (
    "the scores on the task's deals and on fresh deals differ beyond their intervals, "
    "as those of an agent that knows the task's deals do"
)


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Evaluation(migrations.ExplicitState):
    """What `evaluate` returns. Printed, it is the report of `war evaluate`.

    Args:
        task: Its name and version, as in "cards-v1".
        agent: The name of the agent that was scored.
        quick: Whether only a few of the games were played.
        score: The mean win rate over the rungs, in percent, as an `Estimate`. Cut games count as
            not won. On "secret_small" it is the exact exploitability, with no width. An agent
            without probabilities has only the bound of `exploit` there, and its interval ends at 1.
        matches: The `MatchUp` against each rung, from the weakest up.
        by_rules: The score under each of the task's rule sets, by its name.
        exploit: On "secret", the `MatchUp` of the best exploiter that was found against the agent,
            whose payoff is a lower bound on the exploitability; else None.
        seed: That of the fresh deals that all this was played on, or None for the task's own.
        controls: The `Evaluation` of the same agent with one thing changed, by the control's name.
            "frozen" is on the task's own deals, if this one is on fresh ones. "forget" is that of a
            recurrent agent with its state wiped at every decision.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.evaluate("random", "cards", quick=True)
        >>> found.worst.win_rate.value == min(match.win_rate.value for match in found.matches)
        True
    """

    task: str
    agent: str
    quick: bool
    score: Estimate
    matches: list[MatchUp]
    by_rules: dict[str, Estimate]
    exploit: MatchUp | None
    seed: int | None = None
    controls: dict[str, "Evaluation"] = dataclasses.field(default_factory=dict)

    @property
    def flagged(self) -> bool:
        """Whether its scores on fresh deals and on the task's own differ beyond their intervals.

        An agent that knows the task's deals does that, and others less than once in a hundred.
        """
        others = (own for name, own in self.controls.items() if name in (FRESH, FROZEN))
        return any(are_apart(self.score, own.score) for own in others)

    @property
    def worst(self) -> MatchUp:
        """The match-up with the lowest win rate; of equal ones, the highest rung's."""
        if not self.matches:
            raise AttributeError(f"{self.task} has no ladder, and so no worst rung")
        return min(reversed(self.matches), key=lambda match: match.win_rate.value)

    @property
    def exploitability(self) -> float | None:
        """The exact exploitability, if that is the score; else None."""
        return None if self.matches or self.exploit else self.score.value

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, with the keys of `war evaluate --json`."""
        bound = self.exploit
        return {
            **vars(self),
            "controls": {name: own.to_dict() for name, own in self.controls.items()},
            "flagged": self.flagged,
            "floors_and_ceiling": {
                own.role: {"agent": own.name, "score": own.score, "games": own.games}
                for own in references(self.task)
            },
            "exploitability": self.exploitability,
            "worst": vars(self.worst) if self.matches else None,
            "matches": [vars(match) for match in self.matches],
            "exploit": bound and {"payoff": bound.payoff, "by": bound.agent, "match": vars(bound)},
        }

    def __str__(self) -> str:
        return blocks_text(evaluation_blocks(self))


def evaluation_blocks(found: Evaluation) -> list[Block]:
    """Return the output of `war evaluate`."""
    if not found.matches:
        title = f"{found.agent} on {found.task}, where lower is better"
        if found.exploit:
            lines = [
                _bound_text(found.exploit),
                "That is a bound and no score, as the agent gives no probabilities.",
            ]
        else:
            covers = "" if found.seed is None else ", over all deals, so a seed changes nothing"
            lines = [f"Exploitability: exactly {found.exploitability:.6f}{covers}"]
        return [*_for_scale(found), *map(one_line, [title, *lines, *_control_lines(found)])]
    header = ["rung", "games", *OUTCOME_COLUMNS, "payoff", "win % (95%)"]
    rows = [
        [
            match.against,
            *(f"{getattr(match, column):,}" for column in ("games", *OUTCOME_COLUMNS)),
            f"{match.payoff.value:.3f}",
            percent_text(match.win_rate),
        ]
        for match in found.matches
    ]
    table = Table(f"{one_line(found.agent)} on {found.task}, seats rotated", header, rows)
    lines = [f"Worst rung: {found.worst.against}, {percent_text(found.worst.win_rate)}"]
    if len(found.by_rules) > 1:
        lines += [f"Under {k}: {interval_text(v, '.1f')}" for k, v in found.by_rules.items()]
    if found.exploit:
        lines.append(_bound_text(found.exploit))
    caveat = ", from the few games of a quick check" if found.quick else ""
    deals = "" if found.seed is None else f", on the fresh deals of seed {found.seed}"
    lines.append(f"Score on {found.task}{deals}: {interval_text(found.score, '.1f')}{caveat}")
    return [table, "", *_for_scale(found), *map(one_line, [*lines, *_control_lines(found)])]


def _for_scale(found: Evaluation) -> list[Block]:
    if not (entries := references(found.task)):
        return []
    table = score_table(f"Floors and ceiling of {found.task}", entries)
    return [dataclasses.replace(table, header=["agent", *table.header[1:]], headings={}), ""]


def _control_lines(found: Evaluation) -> Iterator[str]:
    for name, own in found.controls.items():
        if own.matches:
            games = f"{sum(match.cut for match in own.matches):,} games cut"
            yield f"Score {CONTROLS[name]}: {interval_text(own.score, '.1f')}; {games}"
        elif own.exploit:
            yield f"Exploitability {CONTROLS[name]}: at least {own.score.low:.3f}"
        else:
            yield f"Exploitability {CONTROLS[name]}: exactly {own.exploitability:.6f}"
    if found.flagged:
        yield f"Flagged: {FLAG}."


def _bound_text(bound: MatchUp) -> str:
    return (
        f"Exploitability: at least {max(bound.payoff.low, 0):.3f}; {bound.agent} gets a "
        f"payoff of {interval_text(bound.payoff, '.3f')} in {bound.games:,} games, "
        f"{bound.cut:,} cut"
    )
