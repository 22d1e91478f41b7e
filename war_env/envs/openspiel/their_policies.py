"""OpenSpiel's policies and bots as agents."""

import collections
import dataclasses
import functools
import math
import random
from typing import Any, ClassVar

import numpy as np
import pyspiel

from war_env import migrations
from war_env.choices import MAX_HISTORY
from war_env.engine.state import Array
from war_env.envs.openspiel.past import Past, Prologue
from war_env.game import tree
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Agent, require_same_game
from war_env.ruleset import PRESETS, Rules
from war_env.support import checks

_WORLD_INDEX = 1 << 34  # an RNG index past those of all other agents
_PASTS_KEPT = 4096  # `decide` never says that a game has ended
_SHORT_NAMES = {f"war_{preset}" for preset in PRESETS}


def rules_if_ours(game: Any) -> Rules | None:
    """The rules of one of our games, also through `pyspiel.convert_to_cached_tree`."""
    if isinstance(rules := getattr(game, "rules", None), Rules):
        return rules
    if isinstance(game, pyspiel.Game) and game.get_type().short_name == "cached_tree":
        fields = dict(game.get_parameters()["game"])
        if fields.pop("name") in _SHORT_NAMES:
            return Rules(**fields)
    return None


def rules_of(game: Any) -> Rules:
    if (rules := rules_if_ours(game)) is None:
        raise ValueError(
            f'game must be one of ours, as load_game("war_mini") is, not {checks.shown(game)}'
        )
    return rules


def as_agent(policy: Any, game: Any = None, *, name: str | None = None) -> Agent:
    """An `Agent` that plays an OpenSpiel policy or bot, wherever an agent is asked for.

    It hands over a resampled state, so there is nothing to peek at. That state begins at the
    position, and so has a short `history`, but its information state reaches back to the deal.

    Args:
        policy: An object with `action_probabilities(state)`, which is sampled with the game's key;
            or a bot with `step(state)`; or a list with one of those for each seat. A C++
            solver's `average_policy()` is valid only as long as you keep that solver. A bot has
            its own random numbers, so a seed does not fix its play.
        game: The game that it was made for; other rules are refused, even another `max_battles`.
            By default the policy's own `game`, which bots and the policies of C++ solvers lack.
        name: What tables call it; by default its class's name.

    Example:
        >>> import pyspiel
        >>> from war_env.envs.openspiel import as_agent
        >>> game = pyspiel.load_game("war_mini", {"ranks": 2, "max_battles": 4})
        >>> solver = pyspiel.CFRPlusSolver(game)
        >>> solver.evaluate_and_update_policy()
        >>> agent = as_agent(solver.average_policy(), game, name="cfr")
        >>> len(war_env.simulate(game.rules, [agent, "random"], games=10))
        10
    """
    policies = list(policy) if isinstance(policy, list | tuple) else [policy]
    for each in policies or [policy]:
        if isinstance(each, type) or not (_gives_chances(each) or hasattr(each, "step")):
            raise ValueError(
                "policy must have action_probabilities(state) or step(state), "
                f"as OpenSpiel's policies and bots do, not {checks.shown(each)}"
            )
    own = rules_if_ours(getattr(policies[0], "game", None))
    rules = own if game is None else rules_of(game)
    checks.instance_of("name", name := name or type(policies[0]).__name__, str)
    return OpenSpielAgent(policies, rules, name)


def _gives_chances(policy: Any) -> bool:
    return hasattr(policy, "action_probabilities")


@functools.lru_cache(maxsize=16)
def game_of(rules: Rules) -> Any:
    return pyspiel.load_game("war_classic", dataclasses.asdict(rules))


@migrations.stored
class OpenSpielAgent(Agent):
    deterministic = thread_safe = False
    stateful = seats_differ = True
    history = MAX_HISTORY
    batch_limit = 64
    _STATE: ClassVar = {"policies": "_policies", "rules": "_rules"}
    _REBUILT = ("_pasts",)

    def __init__(self, policies: list[Any], rules: Rules | None, name: str) -> None:
        self._policies, self._rules, self.name = policies, rules, name
        self._pasts: collections.OrderedDict[int, Past] = collections.OrderedDict()

    def _restored(self, saved: migrations.State) -> None:
        self._pasts = collections.OrderedDict()

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self._rules or rules, rules, same_cut=True)
        if len(self._policies) not in (1, rules.players):
            raise ValueError(
                f"agent {self.name} has {len(self._policies)} policies for {rules.players} seats"
            )
        game_of(rules)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        sums = self._probabilities(states, rows).cumsum(axis=1)
        drawn = states.uniform(rows, _WORLD_INDEX + 1)
        return np.asarray((sums / sums[:, -1:] > drawn[:, None]).argmax(axis=1))

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return np.where(states.masks(rows), self._probabilities(states, rows), -np.inf)

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        chances = np.zeros((len(rows), states.rules.top_rank + 1))
        seats, episodes = states.games["player"][rows], states.episode_ids(rows)
        facts = (
            seats.tolist(),
            episodes.tolist(),
            states.random_bits(rows, _WORLD_INDEX).tolist(),
        )
        for own, node, seat, episode, key in zip(
            chances, tree.nodes_at(states, rows), *facts, strict=True
        ):
            policy = self._policies[seat % len(self._policies)]
            past = self._pasts.setdefault(episode, Past(seat, warns=_gives_chances(policy)))
            self._pasts.move_to_end(episode)
            for action, chance in self._ask(policy, _sample(node, seat, key, past)).items():
                own[action] = chance
        while len(self._pasts) > max(_PASTS_KEPT, len(states) * states.rules.players):
            self._pasts.popitem(last=False)
        return chances

    def _ask(self, policy: Any, state: Any) -> dict[int, float]:
        legal = state.legal_actions()
        try:
            is_bot = not _gives_chances(policy)
            answer = {policy.step(state): 1} if is_bot else policy.action_probabilities(state)
        except KeyError as error:
            raise ValueError(f"{self.name} has no entry for {error}") from error
        chances = {action: float(answer.get(action, 0)) for action in legal}
        total = sum(chances.values())  # Deep CFR's network leaves some chance to illegal actions
        if min(chances.values()) < 0 or not 0 < total < math.inf:
            raise ValueError(
                f"{self.name} must choose among the legal actions {legal}, "
                f"and gave {checks.shown(answer)}"
            )
        return {action: chance / total for action, chance in chances.items()}

    def _forget(self, episodes: Array) -> None:
        for episode in episodes.tolist():
            self._pasts.pop(episode, None)

    def _why_not_analysable(self) -> str:
        return "it decides on OpenSpiel's information states, so use OpenSpiel's best response"


def _sample(node: tree.Node, seat: int, key: int, past: Past) -> Any:
    """A state in which `seat` decides, and that it cannot tell from the game at `node`."""
    state, rng = game_of(node.states.rules).new_initial_state(), random.Random(key)
    retrace = functools.cache(lambda: past.up_to(node))
    state._begin_after(Prologue(tree.determinize(node, seat, key), seat, retrace))
    while state.current_player() != seat:
        state.apply_action(rng.choice(state.legal_actions()))
    return state
