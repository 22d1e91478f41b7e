"""The tasks. Each is frozen: a change is a new entry with the next version."""

import re
from collections.abc import Iterable

from war_env.experiments.evaluation.tasks.task import Rung, Task
from war_env.ruleset import rules
from war_env.support import checks

_CLASSIC, _SECRET, _PRISONERS = ((rules(name),) for name in ("classic", "secret", "prisoners"))
# Readers are slow, and some agents can draw a game out against them for ever.
_SECRET_CUT_EARLY = (rules("secret", max_battles=2000),)
_SECRET_SMALL = (rules("mini", secret_order=True, max_battles=8, at_limit="most_cards"),)
# Where the lowest card takes the highest, it is worth much more to know where the cards lie.
_SMALL_DECK = (rules("pyanitsa", ranks=8, suits=3, max_battles=1000),)
_MEDIUM_DECK = (rules("pyanitsa", max_battles=2000),)
# Each held-out field occurs in training, but never with the same depth of war.
_SEEN = (
    rules("classic"),
    rules("peace", face_down=3),
    rules("automatic", face_down=2),
    rules("underdog", face_down=2),
)
_UNSEEN = tuple(map(rules, ("three_cards", "peace", "automatic", "underdog")))

# The dearer an opponent's games, the fewer. All are whole deals under each rule set.
_LADDER = (
    Rung("random", 2000, 200),
    Rung("high_first", 400, 40),
    Rung("counter:epsilon=0.3", 400, 40),
    Rung("counter", 400, 40),
    Rung("trained:epsilon=0.4", 400, 40),
    Rung("trained:epsilon=0.2", 400, 40),
    Rung("trained", 400, 40),
    Rung("expert:epsilon=0.3", 400, 40),
    Rung("expert:epsilon=0.18", 400, 40),
    Rung("expert:epsilon=0.08", 400, 40),
    Rung("expert", 400, 40),
    Rung("master:rollouts=1,epsilon=0.15", 160, 16),
    Rung("master", 160, 16),
)
_SECRET_LADDER = (
    Rung("random", 2000, 200),
    Rung("counter", 800, 80),
    Rung("trained:epsilon=0.4", 800, 80),
    Rung("trained", 800, 80),
    Rung("expert", 800, 80),
    Rung("master", 160, 16),
)
_READERS_LADDER = (
    Rung("random", 2000, 200),
    Rung("reader as expert:epsilon=0.4", 200, 20),
    Rung("reader as expert:epsilon=0.2", 200, 20),
    Rung("reader as expert", 200, 20),
)
_PRISONERS_LADDER = (
    Rung("random", 1200, 120),
    Rung("counter:epsilon=0.45", 600, 60),
    Rung("counter:epsilon=0.25", 600, 60),
    Rung("counter:epsilon=0.12", 600, 60),
    Rung("counter", 600, 60),
    Rung("trained:epsilon=0.1", 600, 60),
    Rung("trained", 600, 60),
    Rung("expert", 600, 60),
    Rung("master:rollouts=1,epsilon=0.04", 120, 12),
    Rung("master", 120, 12),
)
# No fixed order is a rung here, since its cards can be guessed without a memory.
_SMALL_LADDER = (
    Rung("random", 1000, 100),
    Rung("counter:epsilon=0.7", 400, 40),
    Rung("counter:epsilon=0.45", 400, 40),
    Rung("counter:epsilon=0.2", 400, 40),
    Rung("counter", 400, 40),
    Rung("expert:any_rules=true,epsilon=0.2", 200, 20),
    Rung("expert:any_rules=true", 200, 20),
    Rung("master:any_rules=true,rollouts=1", 100, 10),
)
_MEDIUM_LADDER = (
    Rung("random", 600, 60),
    Rung("counter:epsilon=0.75", 300, 30),
    Rung("counter:epsilon=0.5", 300, 30),
    Rung("counter:epsilon=0.25", 300, 30),
    Rung("counter", 300, 30),
    Rung("trained", 200, 20),
    Rung("expert:epsilon=0.15", 100, 10),
    Rung("expert", 100, 10),
    Rung("master:rollouts=1", 60, 6),
)

# fmt: off
TASKS = (
    Task("classic", 1, "planning, with the forecast given",
         "counting", 0, _CLASSIC, _CLASSIC, _LADDER, seed=101_000),
    Task("cards", 1, "reading the piles for itself",
         "cards", 0, _CLASSIC, _CLASSIC, _LADDER, seed=101_000),
    Task("memory", 1, "remembering where the cards went",
         "table", 32, _CLASSIC, _CLASSIC, _LADDER, seed=101_000),
    Task("memory_small", 1, "remembering where the cards went, on 24 cards",
         "table", 6, _SMALL_DECK, _SMALL_DECK, _SMALL_LADDER, seed=107_000),
    Task("cards_small", 1, "playing the games of memory_small with the piles shown",
         "cards", 6, _SMALL_DECK, _SMALL_DECK, _SMALL_LADDER, seed=107_000),
    Task("memory_medium", 1, "remembering where the cards went, on 36 cards",
         "table", 8, _MEDIUM_DECK, _MEDIUM_DECK, _MEDIUM_LADDER, seed=108_000),
    Task("cards_medium", 1, "playing the games of memory_medium with the piles shown",
         "cards", 8, _MEDIUM_DECK, _MEDIUM_DECK, _MEDIUM_LADDER, seed=108_000),
    Task("secret", 1, "not being read",
         "counting", 0, _SECRET, _SECRET, _SECRET_LADDER, seed=102_000, exploited=True),
    Task("secret", 2, "not being read",
         "counting", 0, _SECRET_CUT_EARLY, _SECRET_CUT_EARLY, _READERS_LADDER, seed=105_000,
         exploited=True),
    Task("secret_small", 1, "mixing as an equilibrium does, by exact exploitability",
         "counting", 0, _SECRET_SMALL, _SECRET_SMALL, (), seed=106_000),
    Task("prisoners", 1, "three players, and simultaneous picks",
         "counting", 0, _PRISONERS, _PRISONERS, _PRISONERS_LADDER, seed=103_000),
    Task("transfer", 1, "training on some rule sets, and playing others",
         "cards", 0, _SEEN, _UNSEEN, _LADDER, seed=104_000),
)
# fmt: on


def latest_tasks() -> list[Task]:
    """The last version of each task. Earlier ones stay only for the results that name them."""
    return list({own.name: own for own in TASKS}.values())


def task(name: str | Task) -> Task:
    """One of the frozen tasks, as a `Task`.

    Args:
        name: "classic", "cards", "memory", "memory_small", "cards_small", "memory_medium",
            "cards_medium", "secret", "secret_small", "prisoners" or "transfer", for its latest
            version; or with a version, as in "cards-v1".

    Example:
        >>> from war_env import experiments
        >>> settings = experiments.task("cards").env_settings
        >>> war_env.env(**settings).observation_space("player_0")["observation"].shape
        (219,)
    """
    if isinstance(name, Task):
        if name not in TASKS:
            raise ValueError(f"this is not {name.id} as it was frozen, so its score would mislead")
        return name
    spelt = isinstance(name, str) and re.fullmatch(r"(.+?)_*v(\d{1,9})", checks.plain_name(name))
    family = checks.one_of("task", spelt[1] if spelt else name, {own.name: 0 for own in TASKS})
    versions = {own.version: own for own in TASKS if own.name == family}
    version = int(spelt[2]) if spelt else max(versions)
    if version not in versions:
        known = ", ".join(own.id for own in versions.values())
        raise ValueError(f"this war-env has no task {family}-v{version}, only {known}")
    return versions[version]


def require_one_version(tasks: Iterable[Task]) -> None:
    """Refuse two versions of one task, since their scores would share a table."""
    first: dict[str, Task] = {}
    for own in tasks:
        if (other := first.setdefault(own.name, own)) != own:
            raise ValueError(
                f"scores of {other.id} and {own.id} cannot be compared, so they never share a "
                "table; run each version by itself"
            )
