"""What every agent is, and the hooks that a kind of agent fills in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine.baselines import strategies
from war_env.engine.drivers.networks import Networks
from war_env.engine.drivers.one_game import NO_ACTION, take_turn
from war_env.engine.state import Array
from war_env.game.game import Game
from war_env.game.state_batch import FIRST_ROW, StateBatch
from war_env.game.story import Narrator
from war_env.ruleset import MAX_CARDS, Rules, describe, same_game
from war_env.ruleset import rules as make_rules
from war_env.support import checks


class Agent(migrations.ExplicitState):
    """A player, as `war_env.agents.load` returns it. To write your own, see `Policy`.

    It is a strategy compiled into the kernel, or is called once for each batch of waiting games.

    Attributes:
        name: What tables call it.
        view, history, dtype: What it is shown.
        deterministic: Whether the same position always gets the same action.
        stateful: Whether it remembers its earlier decisions.

    Example:
        >>> agent = war_env.agents.load("high_first")
        >>> agent.name, agent.deterministic
        ('high_first', True)
    """

    name = "agent"
    view = "counting"
    history = 0
    dtype = "float32"
    deterministic = True
    stateful = False
    watches = False  # whether it is shown the decisions of all seats; it is then stateful too
    strategy = strategies.EXTERNAL
    memory = MAX_CARDS
    thread_safe = True
    solves = False  # whether getting ready means solving the deck
    seats_differ = False  # whether it plays one position differently in another seat
    origin: Path | None = None  # the user's file that it comes from
    batch_limit = 1 << 20  # rows in one call; a slow agent takes few, so that Ctrl-C is heard

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def decide(self, game: Any) -> Any:
        """This agent's action for the seat that is to decide; 0 if the game is over.

        Args:
            game: A `Game`, or a `Batch`, for which it is an array with one action for each row.
                It stays as it is, until you take the action.

        Example:
            >>> agent = war_env.agents.load("high_first")
            >>> agent.decide(war_env.Game(deal=[[13, 2], [5, 7]]))
            13
            >>> agent.decide(war_env.Batch("classic", size=4)).shape
            (4,)
        """
        if not isinstance(game, Game):
            games = _games_of(game)
            games.ask(self, type(self)._choose, actions := np.zeros(games.size, np.int64))
            return actions
        with game.state.lock:
            if game.over:
                return 0
            return int(self._answer(self._choose, game))

    def values(self, game: Any) -> Any:
        """What this agent thinks of each legal action, as {action: value}; more is better.

        What a value means depends on the agent:

        - `search` gives the mean result of its rollouts, on the scale of the payoffs.
        - `expert` gives its network's scores, whose differences are on the scale of the payoffs.
        - `master` gives the mean return of its rollouts, plus a part of the network's advantage
          as a prior. Actions that it did not search come last.
        - `exact` gives the expected payoff, with slow wins and losses a little nearer to 0.
        - `counter` gives the worth of the cards that it expects to gain, with its own choice on
          top. For a capture, it gives its choice 1 and the others 0.
        - A network gives its logits.
        - Any other agent gives its choice 1 and the others 0.

        Args:
            game: A `Game`; or a `Batch`, for which it is an array of shape (rows, actions) with
                minus infinity for the illegal ones.

        Example:
            >>> war_env.agents.load("high_first").values(war_env.Game(deal=[[13, 2], [5, 7]]))
            {5: 0.0, 13: 1.0}
        """
        if not isinstance(game, Game):
            games = _games_of(game)
            values = np.full((games.size, games.rules.top_rank + 1), -np.inf)
            values[:, 0] = 0
            games.ask(self, type(self)._values, values)
            return values
        with game.state.lock:
            if game.over:
                return {}
            own = self._answer(self._values, game)
            return {action: float(own[action]) for action in game.legal_actions()}

    def _answer(self, question: Callable[[StateBatch, Array], Array], game: Game) -> Any:
        """Ask about one game. An agent that watches is first shown all of it, as a new episode."""
        self._prepare(game.rules)
        if not self.watches:
            return question(game.state.states, FIRST_ROW)[0]
        narrator, seats = Narrator(game.state.start), np.array([game.player])
        decisions = np.concatenate(list(narrator.decisions(game.state.actions))).tolist()
        states = game.state.start.copy()
        states.games["strategy"], states.episodes[:] = strategies.EXTERNAL, 0
        try:
            for action in [NO_ACTION, *decisions]:
                take_turn(states.rule_sets, states.games, states.cards, action, False)
                self._watch(states, FIRST_ROW, seats)
            return question(states, FIRST_ROW)[0]
        finally:
            self._forget(states.episode_ids(FIRST_ROW, seats))

    def _prepare(self, rules: Rules) -> None:
        """Get ready to play under `rules`, or raise a ValueError that says why not."""

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        """A legal action for each of `rows`, all of which wait for a real decision."""
        raise NotImplementedError

    def _values(self, states: StateBatch, rows: Array) -> Array:
        """Shape (rows, actions), with minus infinity for the illegal ones."""
        values = np.where(states.masks(rows), 0.0, -np.inf)
        values[np.arange(len(rows)), self._choose(states, rows)] = 1
        return values

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        """The chance of each action, for exact analysis."""
        return np.eye(states.rules.top_rank + 1)[self._choose(states, rows)]

    def _why_not_analysable(self) -> str | None:
        """Why its choices are no fixed function of the `counting` view, if they are not."""
        if self.stateful or self.history:
            return "it remembers earlier decisions, so a position does not fix its choice"
        if self.view == "open":
            return "it sees unseen cards, which makes the game one of imperfect information"
        if not self.deterministic:
            return "it is not declared `deterministic` and has no `probabilities` method"
        return None

    def _network(self, rules: Rules) -> Networks | None:
        """Its network, if its choice is always the best action of one that the engine can run."""
        return None

    def _watch(self, states: StateBatch, rows: Array, seats: Array) -> None:
        """Show an agent that `watches` some waiting `rows`, in which it has the `seats`.

        It may be shown a position more than once.
        """

    def _forget(self, episodes: Array) -> None:
        """Tell a stateful agent that these episodes have ended."""


def _games_of(batch: Any) -> Any:
    """Return the core of a `Batch`, which is recognized by duck typing as it lies above here."""
    if not hasattr(getattr(batch, "games", None), "ask"):
        raise ValueError(f"an agent is asked about a Game or a Batch, not {checks.shown(batch)}")
    return batch.games


class Valuer(Agent):
    """An agent that puts a value on every action and takes the best."""

    def _values(self, states: StateBatch, rows: Array) -> Array:
        raise NotImplementedError

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return np.asarray(self._values(states, rows).argmax(axis=1))


def require_same_game(name: str, made_for: Rules, rules: Rules, same_cut: bool = False) -> None:
    """Refuse other rules than an agent's own. `max_battles` counts only with `same_cut`."""
    if not (made_for == rules if same_cut else same_game(made_for, rules)):
        raise ValueError(
            f"agent {name} was made for other rules: {describe(made_for)}, not {describe(rules)}"
        )


def require_declared_rules(name: str, policy: Any, rules: Rules) -> None:
    """Refuse `rules` unless the user's `policy` has them in its member `rules`, or has none."""
    declared = getattr(policy, "rules", None)
    if declared is None or (isinstance(declared, Rules) and same_game(declared, rules)):
        return
    try:
        listed = declared if isinstance(declared, list | tuple) and declared else [declared]
        made_for = [make_rules(own) for own in listed]
    except ValueError as error:
        raise ValueError(
            f"the member `rules` of {name} must be Rules, a preset or a list of them: {error}"
        ) from None
    if not any(same_game(own, rules) for own in made_for):
        require_same_game(name, made_for[0], rules)


def check_dtype(name: str, dtype: Any) -> str:
    """The name of an observation's type, given as text or as a type of numpy or torch."""
    text = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    return checks.one_of(name, text, ("float32", "uint8"))


def check_actions(answer: Any, count: int, highest: int, name: str = "actions") -> Array:
    """A batch of actions as the kernels take it, if all are in the action space."""
    try:
        actions = np.asarray(answer)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of {count} integers ({error})") from None
    if actions.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), not {actions.shape}")
    if actions.dtype.kind not in "iu":
        raise ValueError(f"{name} must be integers, not of dtype {actions.dtype}")
    checked = actions.astype(np.int64)
    # Read as unsigned, a negative number is too large as well. `argmax` starts faster than `max`.
    if count and not 0 <= checked[worst := checked.view(np.uint64).argmax()] <= highest:
        raise ValueError(f"{name} must be from 0 to {highest}, not {actions[worst]}")
    return checked
