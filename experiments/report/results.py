"""A run's stored rows, for looking things up."""

import re
from collections.abc import Iterable
from typing import Any

from war_env.experiments.kinds.job import Row

_NO_NAME = re.compile(r"-?\d[\d.e -]*|true|false")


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
