"""War for OpenSpiel. Importing this module registers `war_classic`, `war_prisoners`, and so on.

Nothing is shuffled: a card gets its rank at a chance node, when it is first turned.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from war_env import checks, ruleset
from war_env.cards import face, spell
from war_env.deals import NO_DEAL
from war_env.engine import blanks, dealing, flow, state
from war_env.engine.state import Array, Record
from war_env.game import payoff_table
from war_env.observation import layout
from war_env.positions import FIRST_ROW, Positions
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


def _row(positions: Positions) -> tuple[Record, Record, Array]:
    return positions.spec, positions.games[0], positions.cards[0]


class WarState(pyspiel.State):
    """A game whose unseen cards are blanks."""

    def __init__(self, game: WarGame) -> None:
        super().__init__(game)
        self._positions = Positions(game.rules, 1)
        self._public: list[str] = []  # every move that all have seen
        self._secret: dict[int, int] = {}  # the openings chosen so far for this battle
        self._candidates: list[int] = []  # at a chance node, how many cards of each rank can come
        dealing.deal(*_row(self._positions), np.uint64(0), 0, NO_DEAL)
        blanks.blank_unseen(*_row(self._positions))
        self._play_on()

    def _play_on(self) -> None:
        self._candidates = []
        while True:
            trial = self._positions
            if trial.games["phase"][0] == state.FIGHT:
                self._public += [f"{seat}:{action}" for seat, action in self._secret.items()]
                self._secret = {}
                trial = trial.copy()
            if not flow.step(*_row(trial)):
                return
            if trial.games["wants_card"][0]:
                self._candidates = trial.games["tally"][0, : trial.rules.ranks + 1].tolist()
                return
            self._positions = trial

    def current_player(self) -> Any:
        if self._candidates:
            return pyspiel.PlayerId.CHANCE
        player = int(self._positions.games["player"][0])
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else player

    def is_terminal(self) -> bool:
        return bool(self._positions.games["phase"][0] == state.OVER)

    def returns(self) -> list[float]:
        players = self._positions.rules.players
        if not self.is_terminal():
            return [0.0] * players
        return list(payoff_table(players)[self._positions.games["sharers"][0]].tolist())

    def chance_outcomes(self) -> list[tuple[int, float]]:
        total = sum(self._candidates)
        return [(rank, count / total) for rank, count in enumerate(self._candidates) if count]

    def _legal_actions(self, player: int) -> list[int]:
        mask = np.empty(self._positions.rules.ranks + 1, np.int8)
        flow.write_mask(*_row(self._positions), player, mask)
        return list(np.flatnonzero(mask).tolist())

    def _apply_action(self, action: int) -> None:
        player = self.current_player()
        if action not in self.legal_actions():
            raise ValueError(f"action {action} is not among the legal {self.legal_actions()}")
        if self._candidates:
            self._public.append(f"turned:{action}")
            blanks.turn(*_row(self._positions), action)
        else:
            if self._positions.games["phase"][0] == state.PLAY:
                self._secret[player] = action
            else:
                self._public.append(f"{player}:{action}")
            flow.apply(*_row(self._positions), action)
        self._play_on()

    def _action_to_string(self, player: int, action: int) -> str:
        return face(self._positions.rules, action) if action else "no prisoner"

    def _table(self) -> str:
        """What everyone knows of the position."""
        positions, game = self._positions, self._positions.games[0]
        rules, turned = positions.rules, positions.cards[0, positions.spec["turned_at"] :]
        holdings = (positions.piles_in_view(0, "counting"), positions.won(0))
        lines = [
            f"seat {seat}: " + " | ".join(spell(rules, cards) for cards in own)
            for seat, own in enumerate(zip(*holdings, positions.prisoners(0), strict=True))
        ]
        pot = [card.rank for card in positions.laid(0) if not card.taken]
        asked = state.PHASE_NAMES[game["phase"]] if game["phase"] < state.BETWEEN else "none"
        lines.append(f"pot: {spell(rules, pot + turned[: game['turned']].tolist())}")
        lines.append(f"battles: {game['battles']}, seat: {game['player']}, decision: {asked}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return f"{self._table()}\nsecret: {self._secret}, returns: {self.returns()}"


class _Observer:
    """The `counting` view or, with perfect recall, all that a player has seen and done."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._layout = None if perfect_recall else layout(rules, "counting")
        self.tensor = np.zeros(self._layout.size if self._layout else 0, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, war: WarState, player: int) -> None:
        if self._layout:
            self.tensor[:] = war._positions.observe(FIRST_ROW, self._layout, np.array([player]))[0]

    def string_from(self, war: WarState, player: int) -> str:
        if self._layout:
            return war._table()
        chosen = (f"{seat}:{own if seat == player else '?'}" for seat, own in war._secret.items())
        return " ".join([f"seat {player} saw", *war._public, *chosen])


# OpenSpiel lets go of what is registered after Python has ended, which only a class survives.
for _preset, _rules in ruleset.PRESETS.items():
    _name = f"_Game_{_preset}"
    globals()[_name] = type(_name, (WarGame,), {"preset": _preset, "__module__": __name__})
    pyspiel.register_game(_game_type(_preset, _rules), globals()[_name])
