"""Many games in step, with one compiled call for all of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from war_env.batch.running import RunningGames
from war_env.engine.state import Array
from war_env.game.deals import Deal
from war_env.policy.names import AgentLike
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import moved


@moved.stored
class Step(NamedTuple):
    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    terminated: Array
    truncated: Array


@moved.stored
class Batch:
    """`size` games that each wait for one action. A game that ends is replaced by the next.

    Without an `opponent`, every seat's decisions are yours. With one, you play one `seat`, or a
    new one in each game, and a game ends for you as soon as you are out.
    """

    def __init__(
        self,
        rules: Rules | str = "classic",
        size: int = 1024,
        seed: int | None = 0,
        *,
        view: str = "counting",
        history: int = 0,
        reward: str = "sparse",
        opponent: AgentLike | Sequence[AgentLike] | None = None,
        seat: int | None = None,
        strict: bool = False,
        autoreset: str = "same_step",
        threads: int | None = 1,
        stream: str = "evaluation",
        terminal_cut: bool = False,
    ) -> None:
        self.games = RunningGames(
            make_rules(rules),
            size,
            seed,
            view=view,
            history=history,
            reward=reward,
            opponent=opponent,
            seat=seat,
            strict=strict,
            autoreset=autoreset,
            threads=threads,
            stream=stream,
            terminal_cut=terminal_cut,
        )
        self._describe()

    def _describe(self) -> None:
        self.rules, self.size = self.games.rules, self.games.size
        self.observation_size = self.games.layout.size

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if "games" in saved:
            self.games = saved["games"]
        else:  # release 0.1.0 kept it all here
            self.games = RunningGames.__new__(RunningGames)
            self.games.__setstate__({name.lstrip("_"): value for name, value in saved.items()})
        self._describe()

    @property
    def illegal(self) -> Array:
        """Which actions of the last step were replaced."""
        return self.games.last.flags[2]

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        deals: Sequence[Deal | None] | None = None,
    ) -> tuple[Array, Array, Array]:
        """Start new games; returns observations, masks and acting seats.

        With one seed, row `i` plays the games `i`, `i + size`, ... of that seed. With a seed for
        each row, it plays the games 0, 1, ... of its own. Without, the rows go on as they were.
        """
        return self.games.reset(seed, deals)[:3]

    def observe(self) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand."""
        return self.games.observe()

    def step(self, actions: Any) -> Step:
        """Take one action in every game. `rewards` has a column for each seat."""
        observations, masks, seats, rewards, flags, _ = self.games.step(actions)
        return Step(observations, masks, seats, rewards, flags[0], flags[1])

    def final_observations(self, rows: Any, seats: Any = None) -> Array:
        """The last observations of the games that ended most recently in `rows`.

        `rows` is indices or a mask. They are those of `seats`; by default the learner's, or 0's.
        """
        return self.games.final_view(rows, seats)[0]
