"""Agents as OpenSpiel's policies."""

import functools
from typing import Any, ClassVar

import numpy as np
from open_spiel.python import policy

from war_env import migrations
from war_env.choices import MAX_HISTORY
from war_env.engine.state import Array
from war_env.envs.openspiel.recall import steps_of
from war_env.envs.openspiel.their_policies import game_of, rules_if_ours, rules_of
from war_env.game import tree
from war_env.game.seeds import key_for
from war_env.game.state_batch import FIRST_ROW, StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.composite import members_of
from war_env.policy.names import AgentLike, load_for
from war_env.ruleset import Rules
from war_env.support import checks

_MOST_SAMPLES = 1 << 16


def as_policy(game: Any, agent: AgentLike, *, samples: int = 16) -> "AgentPolicy":
    """An OpenSpiel `Policy` that plays as an agent does, in every seat.

    Args:
        game: One of War's games, from `pyspiel.load_game`, or its cached tree.
        agent: Whatever `war_env.agents.load` takes, but for a mixture, a reader or an `open` view.
        samples: An agent whose probabilities are unknown, as those of `search` are, is asked so
            many times with different random keys. The policy is the share of each answer.

    Example:
        >>> import pyspiel
        >>> from war_env.envs.openspiel import as_policy
        >>> game = pyspiel.load_game("war_mini")
        >>> state = game.new_initial_state().child(4).child(1)
        >>> as_policy(game, "high_first").action_probabilities(state)
        {1: 0.0, 4: 1.0}
    """
    samples = checks.whole_number("samples", samples, 1, _MOST_SAMPLES)
    loaded = load_for(agent, [rules_of(game)])
    if loaded.view == "open":
        raise ValueError(f"{loaded.name} sees unseen cards, and in OpenSpiel they have no rank yet")
    if loaded.watches:
        raise ValueError(f"{loaded.name} follows its rivals' moves, which a policy is not shown")
    if len(members_of(loaded)) > 1:
        raise ValueError(
            f"{loaded.name} draws a member for a whole game, which no state tells; "
            "make a policy of each, and join them with OpenSpiel's policy_aggregator"
        )
    return AgentPolicy(game, loaded, samples)


@migrations.stored
class AgentPolicy(migrations.ExplicitState, policy.Policy):
    _STATE: ClassVar = {"samples": "_samples"}
    _REBUILT = ("_rules",)

    def __init__(self, game: Any, agent: Agent, samples: int) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.agent = agent
        self._samples = 1 if agent.deterministic else samples

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        state = self._own_state(state)
        node, seat = state._node, state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise ValueError("a policy is asked about the seat that is to decide")
        if node.over:
            return {0: 1.0}
        if self.agent.deterministic or asking.why_not_analysable(self.agent):
            chances = self._shares(state)
        else:
            chances = asking.probabilities(self.agent, node.states.copy(), FIRST_ROW)[0]
        return {action: float(chances[action]) for action in node.actions}

    @functools.cached_property
    def _rules(self) -> Rules:
        return rules_of(self.game)

    def _own_state(self, state: Any) -> Any:
        """A cached tree does not hand out the states that it wraps, so its moves are replayed."""
        node = getattr(state, "_node", None)
        if self._rules != (node.states.rules if node else rules_if_ours(state.get_game())):
            raise ValueError(f"this policy is for {self.game}, not for {state.get_game()}")
        if node:
            return state
        own = game_of(self._rules).new_initial_state()
        for action in state.history():
            own.apply_action(action)
        return own

    def _shares(self, state: Any) -> Array:
        """Ask the agent many times, and return the share of each answer.

        A stateful agent first goes through its earlier decisions, each time as a new episode.
        """
        steps = steps_of(state) if self.agent.stateful else ()
        nodes = [node for node, _ in steps if node.player == state._node.player]
        rows, now = np.arange(self._samples), state._node.states
        asked = StateBatch(now.rules, len(rows), MAX_HISTORY)
        for node in [*nodes, state._node]:
            source = tree.with_history(node.states)
            asked.games[:], asked.cards[:] = source.games, source.cards
            asked.games["strategy_key"] = key_for(0, "evaluation") + rows.astype(np.uint64)
            actions = asking.choose(self.agent, asked, rows)
        if self.agent.stateful:
            asking.forget(self.agent, asked.episode_ids(rows))
        return np.bincount(actions, minlength=now.rules.top_rank + 1) / len(rows)
