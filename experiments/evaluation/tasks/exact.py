"""A task without a ladder, whose result is the agent's exact exploitability."""

import dataclasses
from typing import Any

from war_env.agents.solver.stages import Progress
from war_env.agents.solver.tree.response import exploitability_on_tree, why_no_probabilities
from war_env.experiments.evaluation.exploiting.exploit import exploit
from war_env.experiments.evaluation.exploiting.match_log import MatchLog
from war_env.experiments.evaluation.measures.match_up import match_up_from_json
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import Task, first_seed
from war_env.policy.agent import Agent

_BOUND_GAMES = {False: 4000, True: 400}  # by `quick`


@dataclasses.dataclass(frozen=True)
class ExactEvaluation:
    """Scores by exploitability. It is used like a `LadderEvaluation`, but records no games.

    `quick`, `exploit` and `seed` are about the bound that an agent without probabilities gets.
    """

    task: Task
    quick: bool
    exploit: bool
    seed: int | None = None

    def play(
        self,
        agent: Agent,
        threads: int,
        record: MatchLog,
        progress: Progress | None = None,
        label: str = "",
    ) -> dict[str, Any]:
        (rules,) = self.task.test_rules
        if not (reason := why_no_probabilities(agent)):
            return {"exploitability": exploitability_on_tree(rules, agent, progress)}
        if not self.exploit:
            raise ValueError(
                f"{agent.name} has only a bound on {self.task.id}, which `exploit` finds: {reason}"
            )
        games, seed = _BOUND_GAMES[self.quick], first_seed(self.task, self.seed)
        return {
            "exploit": vars(exploit(rules, agent, games, seed, threads, progress=progress).match)
        }

    def read(self, name: str, stored: dict[str, Any]) -> Evaluation:
        if "exploit" not in stored:
            score = Estimate(*[stored["exploitability"]] * 3)
            return Evaluation(self.task.id, name, False, score, [], {}, None)
        bound = match_up_from_json(stored["exploit"] | {"against": name})
        score = Estimate(max(bound.payoff.value, 0), max(bound.payoff.low, 0), 1.0)
        return Evaluation(self.task.id, name, self.quick, score, [], {}, bound)
