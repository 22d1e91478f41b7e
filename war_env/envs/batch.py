"""Many games in step, with one compiled call for all of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from war_env import migrations
from war_env.engine.state import Array
from war_env.envs.config import EnvConfig, rule_sets_of
from war_env.envs.vector_core import VectorCore
from war_env.game.deals import Deal
from war_env.game.game import Game
from war_env.policy.names import AgentLike
from war_env.ruleset import Rules
from war_env.support import checks


@migrations.stored
class Step(NamedTuple):
    """What `Batch.step` returns, with a row for each game.

    Args:
        observations: float32 (size, observation_size): what the seat that is to decide sees.
        masks: int8 (size, actions): 1 for its legal actions.
        seats: (size,): that seat.
        rewards: (size, players): what the step paid each seat.
        terminated: bool (size,): the step ended the game.
        truncated: bool (size,): that was because the game reached `max_battles`.

    Example:
        >>> batch = war_env.Batch("mini", size=4)
        >>> step = batch.step(batch.observe()[1].argmax(axis=1))
        >>> step.rewards.shape, step.terminated.shape
        ((4, 2), (4,))
    """

    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    terminated: Array
    truncated: Array


@migrations.stored
class Batch:
    """Games that each wait for one action. A game that ends is replaced by the next.

    Args:
        rules: `Rules`, or a preset's name. With a list of one shape, each has an equal block of
            the rows.
        size: The number of rows, each with a game of its own.
        seed: Row `i` plays this seed's games `i`, `i + size`, ... None draws one.
        view: What observations show: "table", "cards", "counting" or "open".
        history: Adds the last so many cards put under any pile to them; at most 128.
        reward: "sparse" or "cards", as for `war_env.env`.
        opponent: Without one, every seat's decisions are yours. With an agent, or one for each
            other seat, you play one seat, and a game ends for you as soon as you are out.
        seat: Yours against an `opponent`; by default drawn for each game.
        strict: Raise at an illegal action. Otherwise the nearest legal one replaces it.
        autoreset: A new game starts in the "same_step" as the last ends, or in the "next_step".
        threads: How many share a step; None is one for each core. It changes no result.
        stream: "training", "validation" or "evaluation": three unrelated sequences of a seed.
        terminal_cut: A game that reaches `max_battles` is both terminated and truncated. True
            reports it only as terminated, and False only as truncated.
        dtype: "float32" shows shares from 0 to 1. "uint8", under "cards", shows whole numbers.
        copy: False reuses the arrays that `step` and `reset` return: copy what you keep.

    Attributes:
        rules, size: As given; of several rule sets, the first.
        observation_size: The length of one observation.

    Example:
        >>> batch = war_env.Batch("classic", size=4)
        >>> observations, masks, seats = batch.observe()
        >>> for _ in range(10):
        ...     observations, masks, seats, rewards, *ended = batch.step(masks.argmax(axis=1))
        >>> observations.shape, masks.shape, rewards.shape
        ((4, 235), (4, 14), (4, 2))
    """

    def __init__(
        self,
        rules: Rules | str | Sequence[Rules | str] = "classic",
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
        stream: str = "training",
        terminal_cut: bool | None = None,
        dtype: Any = "float32",
        copy: bool = True,
    ) -> None:
        config = EnvConfig(view, history, reward, strict, stream, terminal_cut, dtype)
        self.games = VectorCore(
            rule_sets_of(rules),
            size,
            seed,
            config,
            opponent=opponent,
            seat=seat,
            autoreset=autoreset,
            threads=threads,
            copy=copy,
        )
        self._describe()

    @classmethod
    def from_games(cls, games: Iterable[Game], seed: int | None = 0, **options: Any) -> "Batch":
        """A batch whose rows go on from copies of these games, with their random state.

        A game that is over ends in the first step.

        Args:
            games: All under the same rules.
            seed: Of the games that follow them.
            **options: The keywords of `Batch`. Against an `opponent` and without a `seat`, you
                play the seat that is to decide.

        Example:
            >>> game = war_env.Game("classic")
            >>> worlds = [game.resample(game.player, seed) for seed in range(8)]
            >>> war_env.Batch.from_games(worlds).observe()[0].shape
            (8, 235)
        """
        listed = list(games) if isinstance(games, Iterable) else []
        if not listed or not all(isinstance(game, Game) for game in listed):
            raise ValueError(f"from_games takes a list of Games, not {checks.shown(games)}")
        if others := {game.rules for game in listed} - {listed[0].rules}:
            pair = f"{listed[0].rules} and {others.pop()}"
            raise ValueError(f"the games of a batch must have the same rules, not {pair}")
        batch = cls(listed[0].rules, len(listed), seed, **options)
        batch.games.start_from([game.state for game in listed])
        return batch

    def set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        """Change the opponent, from each row's next game on.

        Args:
            opponent: As for a new batch.

        Example:
            >>> batch = war_env.Batch("classic", size=4, opponent="random")
            >>> batch.set_opponent({"counter": 3, "random": 1})
        """
        self.games.set_opponent(opponent)

    def _describe(self) -> None:
        self.rules, self.size = self.games.rules, self.games.size
        self.observation_size = self.games.layout.size

    def __getstate__(self) -> dict[str, Any]:
        return {"format": migrations.FORMAT, "games": self.games}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.games = migrations.upgraded(self, saved)["games"]
        self._describe()

    @property
    def illegal(self) -> Array:
        """Which actions of the last step were replaced: bool (size,)."""
        return self.games.last.illegal

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        deals: Sequence[Deal | None] | None = None,
    ) -> tuple[Array, Array, Array]:
        """Start new games; returns what `observe` does.

        Args:
            seed: With one, row `i` plays its games `i`, `i + size`, ... With one for each row,
                a row plays the games 0, 1, ... of its own. Without, each takes its next game.
            deals: For each row a deal, or None for a shuffle.

        Example:
            >>> deals = [[[13, 2], [5, 7]], [[5, 7], [13, 2]]]
            >>> observations, masks, seats = war_env.Batch(size=2).reset(deals=deals)
            >>> seats.tolist()
            [0, 1]
        """
        return self.games.reset(seed, deals)[:3]

    def observe(self, view: str | None = None) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand, in new arrays.

        Args:
            view: A second view of the same rows, for a privileged critic or an auxiliary loss.
                It is float32, and has the batch's `history`. Steps and agents never get it.

        Example:
            >>> batch = war_env.Batch("classic", size=4, view="table")
            >>> [part.shape for part in batch.observe()]
            [(4, 27), (4, 14), (4,)]
            >>> batch.observe(view="open")[0].shape
            (4, 235)
        """
        return self.games.observe(view)

    def step(self, actions: Any) -> Step:
        """Take one action in every game; returns a `Step`.

        Args:
            actions: Integers, of shape (size,), as for `Game.apply`.

        Example:
            >>> batch = war_env.Batch("classic", size=2)
            >>> batch.step(batch.observe()[1].argmax(axis=1)).terminated.tolist()
            [False, False]
        """
        report = self.games.step(actions)
        return Step(*report[:3], report.rewards, report.terminated, report.truncated)

    def final_observations(self, rows: Any, seats: Any = None, view: str | None = None) -> Array:
        """The last observations of the games that ended most recently: (rows, observation_size).

        Args:
            rows: Indices, or a mask of shape (size,).
            seats: Who looks: one seat, or one for each row. By default the learner, or seat 0.
            view: As for `observe`.

        Example:
            >>> batch = war_env.Batch("classic", size=1)
            >>> _ = batch.reset(deals=[[[13], [5]]])
            >>> batch.final_observations(batch.step([13]).terminated).shape
            (1, 235)
        """
        return self.games.final_view(rows, seats, view)[0]
