"""War for OpenSpiel. Importing this module registers `war_classic`, `war_prisoners`, and so on."""

import dataclasses
import math
from typing import Any

import numpy as np

from war_env import checks, ruleset
from war_env.cards import face
from war_env.envs import blind_game
from war_env.observation import layout
from war_env.positions import FIRST_ROW
from war_env.ruleset import Rules

checks.require_extra("pyspiel", "openspiel")

import pyspiel  # noqa: E402

_LONGEST_GAME = 2**30  # OpenSpiel counts moves in 32 bits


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
            if rules.prisoners
            else information.PERFECT_INFORMATION
        ),
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=ruleset.MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=dataclasses.asdict(ruleset.PRESETS[preset]),
    )


class WarGame(pyspiel.Game):
    """Its parameters are the fields of `Rules`."""

    preset: str

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        self.rules = rules = ruleset.rules(self.preset, **(parameters or {}))
        leaves_cards_out = rules.deck_size % math.lcm(*range(2, rules.players + 1))
        if rules.out_of_cards == "restart" and leaves_cards_out:
            raise ValueError(
                "under out_of_cards='restart', OpenSpiel needs a deck that any number of the "
                "players can share evenly: chance nodes cannot tell which cards were left out"
            )
        decisions_a_battle = rules.players + 1 + rules.deck_size
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.ranks + 1,
            max_chance_outcomes=rules.ranks + 1,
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
        return WarState(self)

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> "_Observer":
        if parameters:
            raise ValueError(f"War's observers take no parameters, not {parameters}")
        return _Observer(self.rules, perfect_recall=bool(kind and kind.perfect_recall))


class WarState(pyspiel.State):
    def __init__(self, game: WarGame) -> None:
        super().__init__(game)
        self._node = blind_game.root(game.rules)

    def current_player(self) -> Any:
        if self._node.chances:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._node.over else self._node.player

    def is_terminal(self) -> bool:
        return self._node.over

    def returns(self) -> list[float]:
        return list(self._node.payoffs)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self._node.chances)

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._node.actions)

    def _apply_action(self, action: int) -> None:
        self._node = blind_game.child(self._node, action)

    def _action_to_string(self, player: int, action: int) -> str:
        return face(self._node.positions.rules, action) if action else "no prisoner"

    def __str__(self) -> str:
        return f"{self._node.table}\nsecret: {self._node.secret}, returns: {self.returns()}"


class _Observer:
    """The `counting` view or, with perfect recall, all that a player has seen and done."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._layout = None if perfect_recall else layout(rules, "counting")
        self.tensor = np.zeros(self._layout.size if self._layout else 0, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, war: WarState, player: int) -> None:
        if self._layout:
            seen, _ = war._node.positions.observe(FIRST_ROW, self._layout, np.array([player]))
            self.tensor[:] = seen

    def string_from(self, war: WarState, player: int) -> str:
        if self._layout:
            return war._node.table
        moves = war.history()
        for age, move in enumerate(war.full_history()[::-1][: len(war._node.secret)]):
            moves[-1 - age] = move.action if move.player == player else "?"
        return f"seat {player} saw {' '.join(map(str, moves))}"


# OpenSpiel lets go of what is registered after Python has ended, which only a class survives.
for _preset, _rules in ruleset.PRESETS.items():
    _name = f"_Game_{_preset}"
    globals()[_name] = type(_name, (WarGame,), {"preset": _preset, "__module__": __name__})
    pyspiel.register_game(_game_type(_preset, _rules), globals()[_name])
