"""`evaluate`: an agent's score on a task, and the controls that stand beside it.

A control is the score again with one thing changed: the deals, or the agent's memory.
"""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import war_env
from war_env.agents.fingerprint import Participant, fingerprint
from war_env.agents.solver.stages import Progress
from war_env.experiments.evaluation.exploiting.match_log import MatchLog
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.exact import ExactEvaluation
from war_env.experiments.evaluation.tasks.ladder import LadderEvaluation, admit
from war_env.experiments.evaluation.tasks.result import Evaluation
from war_env.experiments.evaluation.tasks.task import FORGET, FRESH, FROZEN, Task, check_fresh_seed
from war_env.policy.agent import Agent
from war_env.policy.composite import forgetful, is_recurrent
from war_env.policy.names import AgentLike
from war_env.support import checks, files
from war_env.support.reads import Reads, watching
from war_env.support.rundir import Fingerprint, FolderKind, RunDir
from war_env.support.threads import check_threads

_SCORING = FolderKind("scoring.json", "war-env scoring", 1)


@dataclasses.dataclass(frozen=True)
class Scoring:
    """How a task is scored. What `play` returns is JSON, so that a run can store it."""

    task: Task
    quick: bool
    exploit: bool
    seed: int | None = None  # of fresh deals; None stands for the task's own

    @property
    def measure(self) -> LadderEvaluation | ExactEvaluation:
        kind = ExactEvaluation if self.task.is_exact else LadderEvaluation
        return kind(self.task, self.quick, self.exploit, self.seed)

    @contextlib.contextmanager
    def record(
        self, folder: Path | None, fingerprint: Fingerprint, reads: Reads, temporary: bool = True
    ) -> Iterator[MatchLog]:
        """Keeps the finished games in `folder`, so that a kill loses few.

        Nobody has asked for that folder, so it never stands in the way. If it holds other work,
        that is dropped, and if it is busy or read-only, nothing is kept.
        """
        setup = {"evaluation": repr(self), "version": war_env.__version__}
        with contextlib.ExitStack() as stack:
            run = None
            with contextlib.suppress(ValueError, OSError):
                run = folder and stack.enter_context(RunDir.open(folder, _SCORING, temporary))
            if not run:
                throwaway = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                run = stack.enter_context(RunDir.open(throwaway, _SCORING))
            try:
                record = MatchLog(run, setup, fingerprint, reads)
            except ValueError:
                run.record = None
                record = MatchLog(run, setup, fingerprint, reads)
            yield record

    def controls(self, agent: Agent, other_seed: int | None) -> dict[str, tuple[Agent, int | None]]:
        """Return who plays each control, and the seed of its deals."""
        found = {}
        if other_seed != self.seed and not self.task.is_exact:  # an exact score covers all deals
            found[FROZEN if other_seed is None else FRESH] = agent, other_seed
        if is_recurrent(agent):
            found[FORGET] = forgetful(agent), self.seed
        return found

    def play(
        self,
        agent: Agent,
        controls: dict[str, tuple[Agent, int | None]],
        threads: int,
        record: MatchLog,
        progress: Progress | None = None,
    ) -> dict[str, Any]:
        stored = self.measure.play(agent, threads, record, progress)
        for name, (player, seed) in controls.items():
            played = self._control(seed).measure.play(player, threads, record, progress, name)
            stored.setdefault("controls", {})[name] = {"seed": seed, **played}
        return stored

    def read(self, name: str, stored: dict[str, Any]) -> Evaluation:
        controls = {
            key: self._control(own["seed"]).read(name, own)
            for key, own in stored.get("controls", {}).items()
        }
        found = self.measure.read(name, stored)
        return dataclasses.replace(found, seed=self.seed, controls=controls)

    def _control(self, seed: int | None) -> "Scoring":
        # On an exact task, the exploiter's bound may be all that there is.
        return dataclasses.replace(self, seed=seed, exploit=self.exploit and self.task.is_exact)


def evaluate(
    agent: AgentLike,
    task: str | Task = "classic",
    *,
    seed: int | str | None = None,
    quick: bool = False,
    exploit: bool = True,
    controls: bool = True,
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
        task: A name that `war list` shows, such as "cards", for its latest version; or with a
            version, as in "cards-v1".
        seed: Play the same ladder on fresh deals, which no task and no training uses. It is a whole
            number, or "random" to draw one that nobody could have prepared for.
        quick: Play only the first tenth of the games. That is a check, not a score to report.
        exploit: Whether "secret" also finds how much can be won from the agent, which takes longer
            than its score.
        controls: Whether to play the controls, each of which takes as long as the score. With a
            `seed`, one is the score on the task's own deals. For a recurrent agent, one is its
            score with its state wiped at every decision.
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
    scoring = Scoring(task, *flags, check_fresh_seed(seed))
    controls = checks.flag("controls", controls)
    with watching() as reads:
        admitted, folder, known = admit(agent, task), None, Fingerprint()
        if isinstance(agent, str | os.PathLike) and not (quick or task.is_exact):
            name = os.fspath(agent)
            key = files.checksum(repr([os.getcwd(), name, scoring]).encode())
            folder = files.cache_folder() / "evaluations" / key[:16]
            known = fingerprint({name: Participant(name, admitted, task.test_rules[:1])})
        beside = scoring.controls(admitted, None) if controls else {}
        with scoring.record(folder, known, reads) as record:
            stored = scoring.play(admitted, beside, threads, record, progress)
    return scoring.read(admitted.name, stored)
