"""War for OpenSpiel. Importing this module registers `war_classic`, `war_prisoners`, and so on."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from war_env import ruleset
from war_env.game import tree
from war_env.game.cards import face
from war_env.ruleset import Rules
from war_env.support import checks

checks.require_extra("pyspiel", "openspiel")

import pyspiel  # noqa: E402

from war_env.envs.openspiel.observer import Observer  # noqa: E402
from war_env.envs.openspiel.our_agents import as_policy  # noqa: E402
from war_env.envs.openspiel.past import Prologue  # noqa: E402
from war_env.envs.openspiel.recall import note_of_move  # noqa: E402
from war_env.envs.openspiel.resampling import resample  # noqa: E402
from war_env.envs.openspiel.their_policies import as_agent  # noqa: E402

__all__ = ["WarGame", "WarState", "as_agent", "as_policy"]

# OpenSpiel adds as many chance moves again, and counts them all in 32 bits with a sign.
_LONGEST_GAME = 2**30 - 1


def _game_type(preset: str, rules: Rules) -> Any:
    kinds = pyspiel.GameType
    information = kinds.Information
    return kinds(
        short_name=f"war_{preset}",
        long_name=f"War ({preset})",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=(
            information.IMPERFECT_INFORMATION
            if rules.prisoners or rules.secret_order
            else information.PERFECT_INFORMATION
        ),
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=ruleset.MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=dataclasses.asdict(ruleset.PRESETS[preset]),
    )


class WarGame(pyspiel.Game):
    """A preset as an OpenSpiel game, in which each card is a chance node when it is turned.

    A game that would end without any decision first asks seat 0 for action 0, as the other envs
    do. `rl_environment` needs that.

    Args:
        parameters: Fields of `Rules`.

    Example:
        >>> import pyspiel
        >>> import war_env.envs.openspiel
        >>> pyspiel.load_game("war_mini", {"ranks": 3}).num_distinct_actions()
        4
    """

    preset: str

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        self.rules = rules = ruleset.rules(self.preset, **(parameters or {}))
        leaves_cards_out = rules.deck_size % math.lcm(*range(2, rules.players + 1))
        if rules.out_of_cards == "restart" and rules.leftovers == "out" and leaves_cards_out:
            raise ValueError(
                "under out_of_cards='restart', OpenSpiel needs a deck that any number of the "
                "players can share evenly, or leftovers='dealt': chance nodes cannot tell which "
                "cards were left out"
            )
        decisions_a_battle = rules.players + 1 + rules.deck_size
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.top_rank + 1,
            max_chance_outcomes=rules.top_rank + 1,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(rules.max_battles * decisions_a_battle, _LONGEST_GAME),
        )
        super().__init__(_game_type(self.preset, rules), info, parameters or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "WarState":
        """The state before any card is turned."""
        return WarState(self)

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> Observer:
        """The observer behind OpenSpiel's `make_observation`. Its `dict` names the tensor's parts.

        A seat's private part is its pick of a prisoner, and the cards whose places only it knows.
        With `perfect_recall`, its private string has all its picks and secret orders so far.

        Args:
            kind: An `IIGObservationType`. What is shown depends on its `private_info`:
                `NONE` shows every seat the same, without picks or secret orders. The tensor is seat
                    0's, as if its packets lay highest first. Without `public_info` it is empty.
                `SINGLE_PLAYER` shows the seat's observation or information state. Without
                    `public_info` it shows only the seat's private part.
                `ALL_PLAYERS` shows the public tensor and then every seat's private part, and its
                    string hides nothing. Without `public_info` it shows only the private parts.
            parameters: There are none, so any are refused.
        """
        if isinstance(kind, dict):  # OpenSpiel leaves out a kind that is not given
            kind, parameters = None, kind
        if parameters:
            raise ValueError(f"War's observers take no parameters, not {parameters}")
        return Observer(self.rules, kind or pyspiel.IIGObservationType(perfect_recall=False))


class WarState(pyspiel.State):
    """A node of the game's tree. Actions and chance outcomes are ranks.

    Args:
        game: The `WarGame`, whose `new_initial_state` makes one.

    Example:
        >>> import pyspiel
        >>> import war_env.envs.openspiel
        >>> pyspiel.load_game("war_mini").new_initial_state().chance_outcomes()
        [(1, 0.25), (2, 0.25), (3, 0.25), (4, 0.25)]
    """

    _owes_a_decision = False
    _notes = ""  # under `secret_order`, a line for each move; a string is the quickest to clone
    _prologue: Prologue | None = None  # if it begins in the middle of a game

    def __init__(self, game: WarGame) -> None:
        super().__init__(game)
        self._node = tree.root(game.rules)
        self._owes_a_decision = True

    def _begin_after(self, prologue: Prologue) -> None:
        self._prologue, self._node, self._owes_a_decision = prologue, prologue.end, False

    def _only_asks(self) -> bool:
        return self._owes_a_decision and self._node.over

    def current_player(self) -> Any:
        """The seat that is to decide, or OpenSpiel's id for chance or the end."""
        if self._node.chances:
            return pyspiel.PlayerId.CHANCE
        if self._only_asks():
            return 0
        return pyspiel.PlayerId.TERMINAL if self._node.over else self._node.player

    def is_terminal(self) -> bool:
        """Whether the game is over."""
        return self._node.over and not self._owes_a_decision

    def returns(self) -> list[float]:
        """Each seat's payoff; zeros until the end."""
        return [0.0] * self.num_players() if self._only_asks() else list(self._node.payoffs)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each rank that can be turned next, with its chance."""
        return list(self._node.chances)

    def _legal_actions(self, player: int) -> list[int]:
        return [0] if self._only_asks() else list(self._node.actions)

    def _apply_action(self, action: int) -> None:
        node = self._node
        if self.is_terminal():
            raise ValueError("the game is over, so no action is legal")
        if action != 0 or not self._only_asks():
            self._node = tree.child(node, action)
        if node.states.rules.secret_order:
            self._notes += note_of_move(node, self._node)
        if not node.chances:
            self._owes_a_decision = False

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable) -> "WarState":
        """A state, history and all, that one seat cannot tell from this one.

        Each rival's pick is drawn evenly from the legal ones, and each of its packets is shuffled.

        Args:
            player_id: The seat.
            probability_sampler: Gives a number from 0 to 1, which seeds the draw.
        """
        seat = checks.whole_number("player", player_id, 0, self.num_players() - 1)
        world: WarState = resample(self, seat, probability_sampler())
        return world

    def _action_to_string(self, player: int, action: int) -> str:
        if self._only_asks():
            return "end"
        return face(self._node.states.rules, action) if action else "no prisoner"

    def __str__(self) -> str:
        returns = "to come" if self._only_asks() else self.returns()
        return f"{self._node.table}\nsecret: {self._node.secret}, returns: {returns}"


# OpenSpiel lets go of what is registered after Python has ended, which only a class survives.
for _preset, _rules in ruleset.PRESETS.items():
    _name = f"_Game_{_preset}"
    globals()[_name] = type(_name, (WarGame,), {"preset": _preset, "__module__": __name__})
    pyspiel.register_game(_game_type(_preset, _rules), globals()[_name])
