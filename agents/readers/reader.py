"""`reader`: an agent that plays in worlds drawn from the posterior of its rivals' packets."""

from typing import ClassVar

import numpy as np

from war_env import migrations, ruleset
from war_env.agents.master.players import Expert, sample_actions
from war_env.agents.readers.game_log import GameLog, pack
from war_env.agents.readers.posterior import Posterior
from war_env.agents.readers.replay import reveal_rows
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.search.search import Search
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent, Valuer
from war_env.policy.baselines import Counter
from war_env.policy.composite import inherit_needs, is_pure
from war_env.policy.names import AgentLike, load
from war_env.ruleset import Rules
from war_env.support import checks

MAX_WORLDS = 256
_DEFAULT_WORLDS = 8


def is_read_exactly(agent: Agent) -> bool:
    """Return whether one world is enough, because the agent's orders can be inferred exactly."""
    return is_pure(agent) and agent.view != "open"


@migrations.stored
class Reader(Valuer):
    """Takes the mean of the values of `base` over `worlds` samples of `agent`'s packets."""

    _STATE: ClassVar = {"logs": "_logs"}
    _REBUILT = ("_posterior",)
    deterministic = False
    stateful = watches = True
    batch_limit = 512

    def __init__(self, agent: Agent, base: Agent, worlds: int | None = None) -> None:
        is_plain = isinstance(base, Counter | Search | Expert) and base.view == "counting"
        if not (is_plain or isinstance(base, Lookahead)):
            raise ValueError(
                f"the base of a reader is counter, search, expert or master, not {base.name}; "
                "it may have their own settings, but for view=open"
            )
        if worlds is None:
            worlds = 1 if is_read_exactly(agent) else _DEFAULT_WORLDS
        self.agent, self.base = agent, base
        self.worlds = checks.whole_number("worlds", worlds, 1, MAX_WORLDS)
        self.name = f"reader as {base.name}"
        inherit_needs(self, [agent, base])
        self._posterior = Posterior(agent, self.worlds)
        self._logs: dict[int, GameLog] = {}  # by episode

    def _restored(self, saved: migrations.State) -> None:
        self._posterior = Posterior(self.agent, self.worlds)

    def _prepare(self, rules: Rules) -> None:
        if not rules.secret_order:
            raise ValueError(
                f"a reader needs secret_order, and {ruleset.describe(rules)} hides no order; "
                f"play {self.base.name} itself there"
            )
        asking.prepare(self.agent, rules)
        asking.prepare(self.base, rules)

    def _watch(self, states: StateBatch, rows: Array, seats: Array) -> None:
        self._log(states, rows, seats)

    def _log(self, states: StateBatch, rows: Array, seats: Array) -> list[GameLog]:
        """Add the position of each of `rows` to the log of its seat, and return those logs."""
        episodes, logs = states.episode_ids(rows, seats).tolist(), []
        all_shuffles = states.games["shuffles"][rows].tolist()
        entries = zip(episodes, all_shuffles, *pack(states, rows), strict=True)
        for episode, shuffles, position, moment in entries:
            log = self._logs.get(episode)
            # After a new deal, or a move to rows with a longer history, the old log is of no use.
            if not log or log.shuffles != shuffles or log.template.history != states.history:
                self._posterior.forget([log] if log else [])
                log = self._logs[episode] = GameLog(states.scratch(0), shuffles)
            log.add(position, moment)
            logs.append(log)
        return logs

    def _forget(self, episodes: Array) -> None:
        logs = (self._logs.pop(episode, None) for episode in episodes.tolist())
        self._posterior.forget([log for log in logs if log])

    def sample_worlds(self, states: StateBatch, rows: Array) -> StateBatch:
        """Return the `worlds` of each of `rows` in turn, with all hidden cards sampled."""
        logs = self._log(states, rows, states.games["player"][rows])
        return self._posterior.sample(states, rows, logs)

    def _mean_values(self, worlds: StateBatch) -> Array:
        # A lookahead asks the rivals again, who must see their packets as they truly would.
        if not isinstance(self.base, Lookahead):
            reveal_rows(worlds.rule_sets, worlds.games, worlds.cards)
        values = asking.values(self.base, worlds, np.arange(len(worlds)))
        return np.asarray(values.reshape(-1, self.worlds, values.shape[1]).mean(axis=1))

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return self._mean_values(self.sample_worlds(states, rows))

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        worlds = self.sample_worlds(states, rows)
        values = self._mean_values(worlds)
        if isinstance(self.base, Expert):
            return sample_actions(worlds, np.arange(len(rows)) * self.worlds, values)
        return np.asarray(values.argmax(axis=1))


def reader(agent: AgentLike, base: AgentLike = "search", worlds: int | None = None) -> Agent:
    """An agent that plays as `base`, knows `agent`'s policy, and infers its secret orders from it.

    It keeps some "worlds", which are guesses at the rivals' packets that fit the cards shown. It
    sees neither the true orders nor the rival's random draws. Its own random numbers are a hash of
    what its seat knows, so it plays a given game in one way whatever the seed. It plays only rules
    with `secret_order`.

    A deterministic agent is read exactly, even with a history or a memory. A random one is read by
    its `probabilities`, or else by asking it with each world's own random numbers. A mixture is
    read by Bayes' rule over its members. A recurrent agent that is also random is read only
    approximately: a memory cannot be copied, so a new world starts with none, 64 battles before
    the oldest packet.

    An agent with `view="open"` is asked about guessed unseen cards. After a new deal under
    `out_of_cards="restart"`, the reader begins afresh. It has to follow every seat's decisions, so
    `decide` and `values` first go through the whole `Game`.

    Args:
        agent: The agent that it takes every rival to be. It may be whatever `load` takes.
        base: "counter", "search", "expert" or "master", with any of their own settings. It values
            the actions in each world as if it knew the orders there, and the best mean is played.
        worlds: How many worlds it keeps, from 1 to 256. The default is 1 for a deterministic
            agent, and otherwise 8.

    Example:
        >>> reader = war_env.agents.reader("own_last", "counter")
        >>> results = war_env.simulate("secret", [reader, "own_last"], games=10)
        >>> reader.name, len(results)
        ('reader as counter', 10)
    """
    return Reader(load(agent), load(base), worlds)
