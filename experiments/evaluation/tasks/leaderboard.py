"""Tables of scores, which rank methods only within one track and budget."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.tables import Table, interval_text
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry
from war_env.experiments.evaluation.tasks.task import BUDGETS, CONTROLS, OPEN, SCRATCH, UNVERIFIED

TRACK_NAMES = {SCRATCH: "From scratch", OPEN: "Open track", None: "Track not stated"}
FLOORS = "Floors and ceiling"

_BUDGETS = [*sorted(BUDGETS, key=BUDGETS.__getitem__, reverse=True), UNVERIFIED]
_MAX_LISTED_SEEDS = 10


def is_exact(entry: Entry) -> bool:
    return registry.task(entry.task).is_exact


def steps_text(steps: int) -> str:
    """Format steps to two digits, in millions if there are that many."""
    rounded = int(float(f"{steps:.2g}"))
    return f"{rounded / 1e6:g}M" if rounded >= 10**6 else f"{rounded:,}"


def heading_of(entry: Entry) -> str:
    """Name the block of a table that an entry is ranked in."""
    if entry.role in REFERENCES:
        return FLOORS
    if entry.budget == UNVERIFIED:
        return f"{TRACK_NAMES[entry.track]}, steps unverified"
    return f"{TRACK_NAMES[entry.track]}, budget of {steps_text(BUDGETS[entry.budget])} steps"


def blocks_of(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Group entries under their headings. Within a task, the best comes first."""

    def place(entry: Entry) -> tuple[float, ...]:
        if entry.role in REFERENCES:
            return len(TRACK_NAMES), list(REFERENCES).index(entry.role)
        merit = -entry.score.value if is_exact(entry) else entry.score.value
        return list(TRACK_NAMES).index(entry.track), _BUDGETS.index(entry.budget), -merit

    groups = itertools.groupby(sorted(entries, key=place), heading_of)
    return {heading: list(own) for heading, own in groups}


def name_of(entry: Entry) -> str:
    """Return its name, and what it is if it is not the user's own."""
    if entry.role in REFERENCES:
        return f"{entry.name} ({REFERENCES[entry.role]})"
    return f"{entry.name} (published)" if entry.config else entry.name


def score_text(entry: Entry, score: Estimate | None = None) -> str:
    """Format the entry's score, or another `score` of the same task."""
    score, form = score or entry.score, ".4f" if is_exact(entry) else ".1f"
    return f"{score.value:{form}}" if score.low == score.high else interval_text(score, form)


def marked(text: str, entry: Entry) -> str:
    """Add to a text what must be known of the entry before its score is quoted."""
    marks = {"quick": entry.quick and entry.role not in REFERENCES, "flagged": entry.flagged}
    return ", ".join([text, *(mark for mark in marks if marks[mark])])


def _seeds_text(entry: Entry, detailed: bool) -> str:
    is_listed = detailed and 0 < len(entry.seed_scores) <= _MAX_LISTED_SEEDS
    scores = entry.seed_scores if is_listed else entry.seed_range or ()
    texts = (score_text(entry, Estimate(own, own, own)) for own in scores)
    return (", " if is_listed else " to ").join(texts)


def _worst_rung_text(entry: Entry) -> str:
    if not entry.rungs or len(entry.rungs) < len(registry.task(entry.task).ladder):
        return ""
    worst = min(reversed(entry.rungs), key=lambda rung: entry.rungs[rung].value)
    return f"{worst}: {interval_text(entry.rungs[worst], '.1f')}"


def score_table(
    title: str,
    entries: Sequence[Entry],
    name: Callable[[Entry], str] = name_of,
    detailed: bool = False,
) -> Table:
    """Return the entries of one task, with a line for each. Columns that are empty are left out."""

    def cells(entry: Entry) -> dict[str, str]:
        scores = {label: entry.controls.get(key) for key, label in CONTROLS.items()}
        if detailed:
            scores |= {"interquartile mean": entry.iqm}
            scores |= {f"under {rules}": own for rules, own in entry.by_rules.items()}
        return {
            "method": name(entry),
            "exploitability" if is_exact(entry) else "score": marked(score_text(entry), entry),
            **{label: score_text(entry, own) if own else "" for label, own in scores.items()},
            "seeds": str(entry.seeds or ""),
            "scores of the seeds": _seeds_text(entry, detailed),
            "steps": steps_text(entry.steps) if entry.steps else "",
            "games": f"{entry.games:,}" if entry.games else "",
            "cut": "" if entry.cut is None else f"{entry.cut:,}",
            "worst rung": _worst_rung_text(entry) if detailed else "",
        }

    return _in_blocks(title, {key: [*map(cells, own)] for key, own in blocks_of(entries).items()})


def suite_table(title: str, entries: Sequence[Entry]) -> Table:
    """Return a table with a line for each method and control, and a column for each task."""
    tasks = {
        entry.task: f"{entry.task} (lower is better)" if is_exact(entry) else entry.task
        for entry in entries
    }
    blocks = {}
    for heading, ranked in blocks_of(entries).items():
        lines: dict[str, dict[str, str]] = {}
        # Scores on several tasks make no ranking, so the methods keep their order.
        for entry in ranked if len(tasks) == 1 or heading == FLOORS else _as_in(entries, ranked):
            name = REFERENCES.get(entry.role) or name_of(entry)
            cells = {name: marked(score_text(entry), entry)}
            for key, score in entry.controls.items():
                cells[f"{name}, {CONTROLS[key]}"] = marked(score_text(entry, score), entry)
            for line, cell in cells.items():
                empty = {"method": line} | dict.fromkeys(tasks.values(), "")
                lines.setdefault(line, empty)[tasks[entry.task]] = cell
        blocks[heading] = list(lines.values())
    return _in_blocks(title, blocks)


def _as_in(order: Sequence[Entry], entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (bool(entry.config), order.index(entry)))


def _in_blocks(title: str, blocks: dict[str, list[dict[str, str]]]) -> Table:
    lines = [*itertools.chain(*blocks.values())]
    fullest = max(lines, key=len)
    header = [column for column in fullest if any(line.get(column) for line in lines)]
    rows = [[line.get(column, "") for column in header] for line in lines]
    starts = itertools.accumulate(map(len, blocks.values()), initial=0)
    return Table(title, header, rows, headings=dict(zip(starts, blocks, strict=False)))
