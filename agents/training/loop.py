"""The training loop. It runs in segments, each ended by an evaluation and a checkpoint. A run that
is killed and resumed gives the weights of one that never stopped."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from war_env.agents.networks.description import MAX_WEIGHT_BYTES
from war_env.agents.training import provenance, snapshots
from war_env.agents.training.config import Segment, Training, plan_stages, planned_steps
from war_env.agents.training.evaluation import evaluate, kept_point
from war_env.agents.training.learner import Learner, Log
from war_env.agents.training.opponents import Opponents
from war_env.agents.training.progress import ProgressTable
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import files
from war_env.support.rundir import RunDir

CHECKPOINT_FILE = "checkpoint.npz"


def make_learner(rule_sets: list[Rules], training: Training, seed: int) -> Learner:
    """Make the chosen learner, and import only that one, since SB3 takes seconds to load."""
    setup = rule_sets, training, segment_seed(seed, 0)
    if training.trainer == "fast_ppo":
        from war_env.agents.training.fast_ppo import FastPPO

        return FastPPO(*setup)
    from war_env.agents.training.aligned_ppo import AlignedPPOLearner
    from war_env.agents.training.ppo import PPOLearner

    if training.network == "mlp":
        return PPOLearner(*setup)
    return AlignedPPOLearner(*setup, np.random.default_rng(seed))


def segment_seed(seed: int, index: int) -> int:
    """Index 0 draws the first weights, and the segments count from 1."""
    return int(np.random.SeedSequence([seed, index]).generate_state(1)[0])


def plan_segments(training: Training, seed: int) -> Iterator[Segment]:
    seeds, first = (segment_seed(seed, index) for index in itertools.count(1)), 0
    for name, decisions, size in plan_stages(training):
        last = first + decisions
        for start in range(first, last, size):
            yield Segment(name, start, min(start + size, last), next(seeds), first, last)
        first = last


class DivergedError(ValueError):
    """A loss, a gradient or a weight is not finite."""


class TrainingLoop:
    """Runs one training, a segment at a time.

    `kept` is the snapshot that becomes the agent, and `past` are those that it plays against.
    """

    def __init__(
        self,
        rules: Rules,
        training: Training,
        seed: int,
        opponents: Opponents,
        teacher: Agent | None,
        eval_opponent: Agent | None,
    ) -> None:
        """Without an `eval_opponent`, the curve is that of the training games."""
        self.rules, self.training, self.seed = rules, training, seed
        self.teacher, self.eval_opponent = teacher, eval_opponent
        self.curve: list[dict[str, Any]] = []
        self.learner = make_learner(training.rule_sets(rules), training, seed)
        self.kept = snapshots.take(self.learner)
        self.past = [self.kept] if opponents.include_self else []
        self.opponent = opponents.agent(self.past)

    def run(
        self,
        run: RunDir,
        after_segment: Callable[[int, int], None],
        within: str = "",
        log_folder: Path | None = None,
        verbose: bool = False,
    ) -> None:
        """Train to the end, from the checkpoint if there is one. `within` is a subfolder."""
        checkpoint = Path(within, CHECKPOINT_FILE).as_posix()
        if (run.path / checkpoint).exists():
            self._restore(run, checkpoint)
        done, total = self.curve[-1]["steps"] if self.curve else 0, planned_steps(self.training)
        # What a killed run has logged past its checkpoint is purged.
        logs = (log_folder or run.path / within) / "tensorboard"
        writer = SummaryWriter(str(logs), purge_step=done + 1)
        table = ProgressTable(self.training.eval_opponent, done)

        def log(steps: int, numbers: dict[str, float]) -> None:
            for name, number in numbers.items():
                writer.add_scalar(name, number, steps)

        segments, threads = plan_segments(self.training, self.seed), torch.get_num_threads()
        torch.set_num_threads(self.training.threads)
        try:
            for segment in itertools.islice(segments, len(self.curve), None):
                self._train(segment, log)
                snapshot = self._evaluate(segment, log)
                with run.staged() as stage:
                    self._save(stage / within, snapshot)
                writer.flush()
                if verbose:
                    table.add(total, self.curve[-1])
                after_segment(segment.end, total)
        except FloatingPointError as error:
            kept = "its last checkpoint is kept" if self.curve else "it has no checkpoint yet"
            raise DivergedError(
                f"the training diverged between steps {segment.start:,} and {segment.end:,}: "
                f"{error}; {kept}; try a lower learning_rate, in another folder"
            ) from error
        finally:
            torch.set_num_threads(threads)
            writer.close()

    def _train(self, segment: Segment, log: Log) -> None:
        began = time.perf_counter()
        self.learner.begin_segment(segment, self.opponent)
        if self.teacher and segment.stage == "imitation":
            self.learner.imitate(segment, self.teacher, log)
        else:
            self.learner.reinforce(segment, log)
        if not all(weight.isfinite().all() for weight in self.learner.model.parameters()):
            raise FloatingPointError("some weights are not finite")
        speed = segment.decisions / (time.perf_counter() - began)
        log(segment.end, {"time/steps_per_second": speed})

    def _evaluate(self, segment: Segment, log: Log) -> snapshots.Snapshot:
        snapshot, training = snapshots.take(self.learner), self.training
        if self.eval_opponent:
            rule_sets = self.learner.rule_sets
            result = evaluate(snapshot, rule_sets, self.eval_opponent, training.eval_games)
        else:
            result = self.learner.training_results()
        self.curve.append({"steps": segment.end, "stage": segment.stage, **result})
        if kept_point(self.curve, training.keep) is self.curve[-1]:
            self.kept = snapshot
        if self.past:
            self.past[:] = [*self.past, snapshot][-training.pool_size :]
        measures = result.keys() & {"win_rate", "payoff", "exploitability"}
        log(segment.end, {f"eval/{name}": result[name] for name in measures})
        return snapshot

    def _save(self, folder: Path, snapshot: snapshots.Snapshot) -> None:
        folder.mkdir(exist_ok=True)
        if self.training.keep_checkpoints:
            point, settings = self.curve[-1], self.training.model_dump(mode="json")
            (own := folder / "checkpoints" / str(point["steps"])).mkdir(parents=True)
            snapshot.save(own, {"seed": self.seed, "settings": settings, "validation": point})
        files.write_arrays(folder / CHECKPOINT_FILE, self._checkpoint())

    def _checkpoint(self) -> dict[str, Any]:
        arrays = self.learner.to_arrays()
        for index, snapshot in enumerate([self.kept, *self.past]):
            own = snapshots.to_arrays(snapshot)
            arrays |= {f"network/{index}/{name}": array for name, array in own.items()}
        setup = provenance.setup_to_json(self.rules, self.training, self.seed)
        for name, data in (("curve", self.curve), ("terms", setup)):
            arrays[name] = np.frombuffer(json.dumps(data).encode(), np.uint8)
        return arrays

    def _restore(self, run: RunDir, name: str) -> None:
        path = run.path / name
        way_on = "delete it and run this again, which trains from the start to the same weights"
        if not run.owns(name):
            raise ValueError(f"{path} is damaged, or is no checkpoint of this run; {way_on}")
        try:
            arrays = files.read_arrays(path, 64 * MAX_WEIGHT_BYTES)
        except ValueError as error:
            raise ValueError(f"{error}; {way_on}") from None
        try:
            self._load_arrays(arrays)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{path} is no checkpoint of this run ({cause}); {way_on}") from None

    def _load_arrays(self, arrays: dict[str, Any]) -> None:
        if "terms" in arrays:  # the setup, which release 0.1.0 did not store
            setup = provenance.setup_from_json(json.loads(arrays["terms"].tobytes()))
            if changes := provenance.changes(setup, (self.rules, self.training, self.seed)):
                raise ValueError(changes)
        stored: dict[str, dict[str, Any]] = {}
        for key, array in arrays.items():
            if key.startswith("network/"):
                _, index, name = key.split("/")
                stored.setdefault(index, {})[name] = array
        self.learner.from_arrays(arrays)
        self.curve = json.loads(arrays["curve"].tobytes())
        self.kept, *self.past[:] = (snapshots.take(self.learner, own) for own in stored.values())
