"""`evaluate`: which agents may enter a task, and their games against each rung of its ladder."""

import contextlib
import dataclasses
import functools
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import war_env
from war_env import ruleset
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.networks.base import NetworkAgent
from war_env.agents.readers.reader import reader
from war_env.agents.search.lookahead import Lookahead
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
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.exact import ExactEvaluation
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import Task, held_out, require_within_view
from war_env.policy.agent import Agent
from war_env.policy.composite import leaves_of, with_epsilon
from war_env.policy.names import AgentLike, load, load_for
from war_env.policy.spec import parts_of
from war_env.policy.users import SearcherAgent
from war_env.ruleset import Rules
from war_env.support import checks, files
from war_env.support.reads import Reads, watching
from war_env.support.rundir import Fingerprint, FolderKind, RunDir
from war_env.support.threads import check_threads

Progress = Callable[[int, int, str], None]

_EXPLOIT_GAMES = {False: 200, True: 16}  # by `quick`
_GAMES_AT_ONCE = 2000
_READER = "reader as "
_SCORING = FolderKind("scoring.json", "war-env scoring", 1)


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

    @property
    def games(self) -> list[int]:
        return [rung.quick_games if self.quick else rung.games for rung in self.task.ladder]

    def _matches(self, agent: Agent, place: int, opponent: Agent) -> list[Matches]:
        """Of one rung, under each rule set. All have deals of their own, so their luck adds up as
        that of independent samples."""
        count, games = len(self.task.test_rules), self.games[place]
        return [
            Matches(rules, [agent, opponent], [(0, 1)], games // count, seed)
            for seed, rules in enumerate(self.task.test_rules, self.task.seed + place * count)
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

    @contextlib.contextmanager
    def record(
        self, folder: Path | None, fingerprint: Fingerprint, reads: Reads
    ) -> Iterator[MatchLog]:
        """Keeps the finished games in `folder` until all are done, so that a kill loses few.

        Nobody has asked for that folder, so it never stands in the way. If it holds other work,
        that is dropped, and if it is busy or read-only, nothing is kept.
        """
        setup = {"evaluation": repr(self), "version": war_env.__version__}
        with contextlib.ExitStack() as stack:
            run = None
            with contextlib.suppress(ValueError, OSError):
                run = folder and stack.enter_context(RunDir.open(folder, _SCORING, temporary=True))
            if not run:
                throwaway = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                run = stack.enter_context(RunDir.open(throwaway, _SCORING))
            try:
                record = MatchLog(run, setup, fingerprint, reads)
            except ValueError:
                run.record = None
                record = MatchLog(run, setup, fingerprint, reads)
            yield record

    def play(
        self, agent: Agent, threads: int, record: MatchLog, progress: Progress | None = None
    ) -> dict[str, Any]:
        rungs: list[list[dict[str, Any]]] = []
        opponents = opponents_of(self.task, agent)
        for places in self._groups(agent, opponents):
            if progress:
                opponent = self.task.ladder[places[0]].opponent
                done = sum(self.games[: places[0]])
                progress(done, sum(self.games), f"games (against {opponent})")
            plans = {
                f"rung {place}, rules {at}": matches
                for place in places
                for at, matches in enumerate(self._matches(agent, place, opponents[place]))
            }
            played = iter(record.play_whole(plans, threads).values())
            rungs += [[next(played).to_json() for _ in self.task.test_rules] for _ in places]
        if not (self.exploit and self.task.exploited):
            return {"rungs": rungs}
        # A search that models a slow agent would take hours.
        rollouts = 0 if _is_slow(agent) else 1
        rules, games, seed = self.task.test_rules[0], _EXPLOIT_GAMES[self.quick], self.task.seed
        found = ExploitPlan.of(rules, agent, games, seed, rollouts, 0).play(
            record, threads, progress
        )
        return {"rungs": rungs, "exploit": vars(found.match)}

    def sums(self, stored: dict[str, Any]) -> list[Sums]:
        """Each rung's, over all rule sets."""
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


def evaluate(
    agent: AgentLike,
    task: str | Task = "classic",
    *,
    quick: bool = False,
    exploit: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score an agent on a frozen task; returns an `Evaluation`.

    It meets each rung of the task's ladder on the task's own deals, with the seats rotated. One
    that wants more than the task's view, or was made for other rules, is refused. If the
    scoring of an agent that is given by name is stopped, the same call goes on with it.
    "secret_small" has no ladder: its score is the exact exploitability, and lower is better.

    Args:
        agent: Whatever `war_env.agents.load` takes.
        task: "classic", "cards", "memory", "secret", "secret_small", "prisoners" or "transfer",
            for its latest version; or with a version, as in "cards-v1".
        quick: Play only the first tenth of the games. That is a check, not a score to report.
        exploit: Whether "secret" also finds how much can be won from the agent, which takes longer
            than its score.
        threads: By default one for each core. They change no result.
        progress: Called with how much is done, of how much, and of what.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.evaluate("high_first", "memory", quick=True)
        >>> found.task, found.matches[0].against, found.score.low < found.score.value < 25
        ('memory-v1', 'random', True)
    """
    task, threads = registry.task(task), check_threads(threads)
    flags = checks.flag("quick", quick), checks.flag("exploit", exploit)
    if task.is_exact:
        entrant, exact = admit(agent, task), ExactEvaluation(task, *flags)
        return exact.read(entrant.name, exact.play(entrant, threads, progress))
    evaluation = LadderEvaluation(task, *flags)
    with watching() as reads:
        entrant, folder, known = admit(agent, task), None, Fingerprint()
        if isinstance(agent, str | os.PathLike) and not quick:
            name = os.fspath(agent)
            key = files.checksum(repr([os.getcwd(), name, evaluation]).encode())
            folder = files.cache_folder() / "evaluations" / key[:16]
            known = fingerprint({name: Participant(name, entrant, task.test_rules[:1])})
        with evaluation.record(folder, known, reads) as record:
            return evaluation.read(
                entrant.name, evaluation.play(entrant, threads, record, progress)
            )
