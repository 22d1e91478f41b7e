"""Which agents may enter a task, and their games against each rung of its ladder."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

from war_env import ruleset
from war_env.agents.networks.base import NetworkAgent
from war_env.agents.readers.reader import reader
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.solver.stages import Progress
from war_env.experiments.evaluation.exploiting.exploit import ExploitPlan
from war_env.experiments.evaluation.exploiting.match_log import MatchLog
from war_env.experiments.evaluation.measures.match_up import (
    MatchUp,
    match_up_from_json,
    match_ups_from_sums,
)
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import Estimate, mean_of_shares
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import (
    Task,
    first_seed,
    held_out,
    require_within_view,
)
from war_env.policy.agent import Agent
from war_env.policy.composite import leaves_of, with_epsilon
from war_env.policy.names import AgentLike, load, load_for
from war_env.policy.spec import parts_of
from war_env.policy.users import SearcherAgent
from war_env.ruleset import Rules

_EXPLOIT_GAMES = {False: 200, True: 16}  # by `quick`
_GAMES_AT_ONCE = 2000
_READER = "reader as "


def admit(agent: AgentLike, task: Task) -> Agent:
    """The agent, ready to play; or a ValueError that says why it may not."""
    loaded = load(agent)
    for part in leaves_of(loaded):
        # A searcher reads the game that it is handed, and has asked for no history.
        history = 0 if isinstance(part, SearcherAgent) else part.history
        require_within_view(task, f"agent {loaded.name}", part.view, history)
    for rules in _trained_on(loaded):
        if any(ruleset.same_game(rules, other) for other in held_out(task)):
            raise ValueError(
                f"agent {loaded.name} was trained on {ruleset.describe(rules)}, which the "
                f"task {task.id} holds out"
            )
    try:
        return load_for(loaded, task.test_rules)
    except ValueError as error:
        raise ValueError(f"the task {task.id} cannot be played: {error}") from None


def opponents_of(task: Task, agent: Agent) -> list[Agent]:
    """The rungs of a task, ready to play. One that is called "reader as X" reads `agent`."""

    def opponent(name: str) -> AgentLike:
        if not name.startswith(_READER):
            return name
        (part,) = parts_of(name.removeprefix(_READER))
        made, epsilon = reader(agent, part.base), float(part.settings.get("epsilon", 0))
        return with_epsilon(made, epsilon) if epsilon else made

    return [load_for(opponent(rung.opponent), task.test_rules) for rung in task.ladder]


def _trained_on(agent: Agent) -> Iterator[Rules]:
    """The rule sets of every network in it."""
    for part in leaves_of(agent):
        if isinstance(part, NetworkAgent):
            yield from (part.rules, *part.also_rules)
        elif isinstance(part, Lookahead):
            yield from (*_trained_on(part.own), *_trained_on(part.opponent))


@dataclasses.dataclass(frozen=True)
class LadderEvaluation:
    """How a task is played. What `play` returns is JSON, so that a run can store it."""

    task: Task
    quick: bool
    exploit: bool
    seed: int | None = None  # of fresh deals; None stands for the task's own

    @property
    def games(self) -> list[int]:
        return [rung.quick_games if self.quick else rung.games for rung in self.task.ladder]

    def _matches(self, agent: Agent, place: int, opponent: Agent) -> list[Matches]:
        """Plan one rung's matches under each rule set, each on independent deals."""
        count, games = len(self.task.test_rules), self.games[place]
        first = first_seed(self.task, self.seed) + place * count
        return [
            Matches(rules, [agent, opponent], [(0, 1)], games // count, seed)
            for seed, rules in enumerate(self.task.test_rules, first)
        ]

    def _groups(self, agent: Agent, opponents: list[Agent]) -> Iterator[list[int]]:
        """The rungs that are played at once, so that the agent gets many rows in each call.

        A rung with a slow agent goes alone, as a kill loses the group that is being played.
        """
        group: list[int] = []
        for place, opponent in enumerate(opponents):
            is_full = sum(self.games[at] for at in group) >= _GAMES_AT_ONCE
            if group and (is_full or _is_slow(agent) or _is_slow(opponent)):
                yield group
                group = []
            group.append(place)
        yield group

    def play(
        self,
        agent: Agent,
        threads: int,
        record: MatchLog,
        progress: Progress | None = None,
        label: str = "",
    ) -> dict[str, Any]:
        """Play every rung. `label` tells these games from others in `record`."""
        rungs: list[list[dict[str, Any]]] = []
        opponents = opponents_of(self.task, agent)
        for places in self._groups(agent, opponents):
            if progress:
                opponent = self.task.ladder[places[0]].opponent
                done = sum(self.games[: places[0]])
                progress(
                    done, sum(self.games), f"games ({label and f'{label}, '}against {opponent})"
                )
            plans = {
                f"{label} {self.seed}: rung {place}, rules {at}": matches
                for place in places
                for at, matches in enumerate(self._matches(agent, place, opponents[place]))
            }
            played = iter(record.play_whole(plans, threads).values())
            rungs += [[next(played).to_json() for _ in self.task.test_rules] for _ in places]
        if not (self.exploit and self.task.exploited):
            return {"rungs": rungs}
        # A search that models a slow agent would take hours.
        rollouts = 0 if _is_slow(agent) else 1
        rules, games = self.task.test_rules[0], _EXPLOIT_GAMES[self.quick]
        plan = ExploitPlan.of(rules, agent, games, first_seed(self.task, self.seed), rollouts, 0)
        return {"rungs": rungs, "exploit": vars(plan.play(record, threads, progress).match)}

    def sums(self, stored: dict[str, Any]) -> list[Sums]:
        """Return the sums of each rung, added over all rule sets."""
        return [functools.reduce(Sums.add, map(Sums.from_json, own)) for own in stored["rungs"]]

    def read(self, name: str, stored: dict[str, Any]) -> Evaluation:
        def match_up(place: int, sums: Sums) -> MatchUp:
            (found,) = match_ups_from_sums(self._matches(Agent(), place, Agent())[0], sums)
            return dataclasses.replace(found, agent=name, against=self.task.ladder[place].opponent)

        matches = list(itertools.starmap(match_up, enumerate(self.sums(stored))))
        by_rules = {
            ruleset.describe(rules): _score([Sums.from_json(own[at]) for own in stored["rungs"]])
            for at, rules in enumerate(self.task.test_rules)
        }
        score, bound = _score(self.sums(stored)), None
        if exploit := stored.get("exploit"):
            bound = match_up_from_json(exploit | {"against": name})
        return Evaluation(self.task.id, name, self.quick, score, matches, by_rules, bound)


def _is_slow(agent: Agent) -> bool:
    return agent.batch_limit < Agent.batch_limit


def _score(rungs: list[Sums]) -> Estimate:
    return Estimate(*(100 * end for end in mean_of_shares([own.share(0, "wins") for own in rungs])))
