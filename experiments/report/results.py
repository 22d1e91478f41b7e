"""A run's stored rows, for looking things up."""

import math
import re
from collections.abc import Iterable
from typing import Any

from war_env.experiments.kinds.job import Row
from war_env.experiments.kinds.methods import LEARNER
from war_env.experiments.measures.ranking import (
    Record,
    both_ways,
    is_round_robin,
    ranking,
    ranking_table,
)
from war_env.experiments.stats.intervals import UNKNOWN, Estimate
from war_env.experiments.stats.sums import SHARES
from war_env.experiments.tables import Table

_NO_NAME = re.compile(r"-?\d[\d.e -]*|true|false")
_RATES = ("win_rate", "loss_rate", "payoff")


def distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def who(row: Row) -> str:
    return f"{row['agent']} v {row['against']}" if row["against"] else row["agent"]


class StoredResults:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.title, self.description = stored["title"], stored["description"]
        self.points: list[dict[str, str]] = stored["points"]
        self._rows: dict[tuple[str, int], list[Row]] = {}
        for row in stored["rows"]:
            self._rows.setdefault((row["measure"], row["point"]), []).append(row)

    def rows(self, measure: str, point: int | None = None) -> list[Row]:
        places = range(len(self.points)) if point is None else [point]
        return [row for place in places for row in self._rows.get((measure, place), [])]

    def measures(self, point: int) -> list[str]:
        return [measure for measure, place in self._rows if place == point]

    def label(self, point: int, without: str = "") -> str:
        """A point in words: numbers and flags need their key, and names do not."""
        return ", ".join(
            f"{key} {value}" if _NO_NAME.fullmatch(value) else value
            for key, value in self.points[point].items()
            if key != without
        )


def estimate_of(row: Row) -> Estimate:
    return Estimate(*(math.nan if row[part] is None else row[part] for part in Estimate._fields))


def records_at(results: StoredResults, point: int) -> list[Record]:
    """One for each agent and opponent. A method's seeds make one, with the sums of their games
    and the interquartile means of their win rates and payoffs."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for measure in SHARES:
        for row in results.rows(measure, point):
            own = found.setdefault((row["agent"], row["against"]), {})
            own[measure] = own.get(measure, 0) + row["value"]
    for measure in _RATES:
        singles = [row for row in results.rows(measure, point) if "seed" not in row]
        for row in singles + results.rows(f"{measure}_iqm", point):
            found.get((row["agent"], row["against"]), {})[measure] = estimate_of(row)
    records = [
        Record(*pair, sum(own[share] for share in SHARES), **{"loss_rate": UNKNOWN, **own})
        for pair, own in found.items()
        if own.keys() >= {*SHARES, "win_rate", "payoff"}
    ]
    has_two_players = bool(results.rows("elo", point))
    return both_ways(records) if has_two_players and is_round_robin(found) else records


def overall_ranking(results: StoredResults) -> Table | None:
    """Over all points of a sweep. What each point has trained is an agent of its own."""
    records = []
    for point in range(len(results.points)):
        learnt = {LEARNER: results.label(point) or LEARNER}
        for record in records_at(results, point):
            records.append(record._replace(agent=learnt.get(record.agent, record.agent)))
    if not (totals := ranking(records)):
        return None
    table = ranking_table("Ranking", totals)
    return table.with_column("games", (f"{total.games:,}" for total in totals))
