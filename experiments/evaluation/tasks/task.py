"""What a task is made of. Nothing here imports the engine, so a config's check is quick."""

import dataclasses
import hashlib
import secrets
from typing import Any, NamedTuple

from war_env import migrations
from war_env.choices import VIEWS
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.numerals import as_number

BUDGETS = {"small": 2_000_000, "large": 100_000_000}
SCRATCH, OPEN = TRACKS = ("scratch", "open")
UNVERIFIED = "unverified"  # stands for the budget of an agent whose steps are not known

# The controls that can stand beside a score, and what tables call them.
FRESH, FROZEN, FORGET = "fresh", "frozen", "forget"
CONTROLS = {FRESH: "on fresh deals", FROZEN: "on the task's deals", FORGET: "with forget=true"}

_SEED_BITS = 53  # as many as every reader of JSON keeps


@migrations.stored
class Rung(NamedTuple):
    opponent: str
    games: int  # over all of the task's rule sets
    quick_games: int  # the first of those


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Task:
    """A frozen problem to train on and be scored on, as `experiments.task` returns it.

    Args:
        name: As in "cards".
        version: A change to anything below makes a new one, and old ones stay.
        asks: What it takes to do well, in words.
        view, history: The most that an agent may be shown.
        training_rules: The `Rules` that a learner may train on.
        test_rules: Those that it is scored on. They are others only in "transfer".
        ladder: From the weakest up, each rung's `opponent`, `games` and `quick_games`. A task
            without one `is_exact`.
        seed: That of the first rung's deals; each further match-up takes the next.
        exploited: Whether the bound of `exploit` stands beside the score.

    Example:
        >>> from war_env import experiments
        >>> task = experiments.task("memory")
        >>> task.id, task.view, task.history, task.ladder[0].opponent
        ('memory-v1', 'table', 32, 'random')
    """

    name: str
    version: int
    asks: str
    view: str
    history: int
    training_rules: tuple[Rules, ...]
    test_rules: tuple[Rules, ...]
    ladder: tuple[Rung, ...]
    seed: int
    exploited: bool = False

    @property
    def id(self) -> str:
        """Its name and version, which is what to quote with a score."""
        return f"{self.name}-v{self.version}"

    @property
    def is_exact(self) -> bool:
        """Whether its score is the exact exploitability, of which less is better."""
        return not self.ladder

    @property
    def budgets(self) -> dict[str, int]:
        """The decisions that a learner may make in training, imitated ones included."""
        return dict(BUDGETS)

    @property
    def env_settings(self) -> dict[str, Any]:
        """Keywords for `war_env.sb3_vec_env`, `gymnasium.make_vec` and the other envs, to train in.

        With several rule sets, "preset" is their list, which only the vector envs take.
        """
        first, *others = self.training_rules
        return {
            "preset": [first, *others] if others else first,
            "view": self.view,
            "history": self.history,
            "stream": "training",
            "terminal_cut": True,
        }


def is_drawn(seed: Any) -> bool:
    return isinstance(seed, str) and checks.plain_name(seed) == "random"


def check_fresh_seed(seed: Any) -> int | None:
    """Return the seed of fresh deals, if one is given. For "random", draw one."""
    if seed is None:
        return None
    if is_drawn(seed):
        return secrets.randbits(_SEED_BITS)
    return checks.whole_number('a seed, unless it is "random",', as_number(seed), 0, 2**63 - 1)


def first_seed(task: Task, fresh_seed: int | None) -> int:
    """Return the seed of the first match-up. It decides the deals and the rungs' random choices.

    Match-ups take consecutive seeds, so a fresh one is hashed to lie far from all others.
    """
    if fresh_seed is None:
        return task.seed
    digest = hashlib.sha256(f"fresh deals {task.seed} {fresh_seed}".encode()).digest()
    return 1 << 128 | int.from_bytes(digest[:16])


def held_out(task: Task) -> list[Rules]:
    return [rules for rules in task.test_rules if rules not in task.training_rules]


def require_within_view(task: Task, who: str, view: str, history: int) -> None:
    if VIEWS.index(view) > VIEWS.index(task.view):
        raise ValueError(
            f"{who} wants the view {view}, and the task {task.id} shows no more than {task.view}"
        )
    # The best response of an exact task remembers everything, so the agent may too.
    if history > task.history and not task.is_exact:
        raise ValueError(
            f"{who} wants history={history}, and the task {task.id} shows no more than "
            f"history={task.history}"
        )
