"""`iterate`, which runs expert iteration with checkpoints, and saves the network."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from war_env import ruleset
from war_env.agents.master import storage
from war_env.agents.master.expert_iteration import BATCH_SIZE, ExpertIteration
from war_env.agents.master.network import init_weights
from war_env.agents.master.players import Expert
from war_env.agents.training.train import command_line
from war_env.game.seeds import check_seed
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import checks, files
from war_env.support.reads import Reads
from war_env.support.rundir import ADVICE, Fingerprint, FolderKind, RunDir

ITERATION = FolderKind("iteration.json", "war-env iteration", 1)
_CHECKPOINT_FILE, _MAX_CHECKPOINT_BYTES = "checkpoint.npz", 64 << 20
_CHECKPOINT_STEPS = 128  # about six seconds on 52 cards


def iterate(
    rules: Rules | str,
    out: str | os.PathLike[str],
    decisions: int = 1_000_000,
    start: str | os.PathLike[str] | None = None,
    learning_rate: float = 0.002,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
) -> Agent:
    """Train a network for `expert` and `master` by expert iteration. It needs no torch.

    Returns the network as an agent. By name it is "expert:weights=FILE", and its search is
    "master:weights=FILE". On one machine, a seed gives the same weights whether or not the run was
    interrupted.

    The network plays 512 games against itself, and about every sixth decision is searched. The
    search is a cheaper form of `master`'s: it plays one short rollout for each of up to three
    actions, which need not be the best ones. Adam moves each action's value toward its rollout's
    result, and the differences between the actions' scores toward those between their results. The
    next search already uses the new weights.

    At each battle, a rollout is discounted by 0.3%, and earns 0.3% of the seat's share of the
    cards. So long games teach something too, and a quicker win is worth more.

    Args:
        rules: A preset's name, or `Rules`.
        out: The file to write; none is ever replaced. Until it is there, the folder `out`.work
            holds a checkpoint, from which the same call goes on.
        decisions: How many are searched and learnt from, rounded up to a multiple of 512.
        start: Such a file, or a preset for its shipped network, to go on from under these or
            other rules. By default it starts from random weights.
        learning_rate: Adam's learning rate, which warms up and decays linearly to zero.
        seed: Seeds the initial weights, the deals and all sampling.
        progress: Called with the decisions done, and their total.

    Example:
        >>> expert = war_env.agents.iterate("mini", "mine.npz", decisions=1024)
        >>> expert.decide(war_env.Game("mini", deal=[[4, 1], [2, 3]])) in (2, 4)
        True
    """
    rules, target, seed = ruleset.rules(rules), Path(out).expanduser(), check_seed(seed)
    steps = -(-checks.whole_number("decisions", decisions, 1, 10**12) // BATCH_SIZE)
    lr = checks.number("learning_rate", learning_rate, 0, 0.1)
    if not rules.has_decisions:
        raise ValueError(
            f"{ruleset.describe(rules)} has no decisions, so there is nothing to learn"
        )
    storage.require_supported(rules)
    weights = init_weights(seed)
    commands: list[str] = []
    if start is not None:
        earlier = _read_start(os.fspath(start))
        weights[:], commands = earlier.weights, earlier.commands
    settings = {"decisions": decisions, "learning_rate": lr, "seed": seed}
    paths = {"start": start, "out": out} if start else {"out": out}
    commands = [*commands, command_line("iterate", rules, (), **settings, **paths)]
    if _is_made(target, commands):
        return Expert(str(target))
    iteration, folder = ExpertIteration(rules, weights), Path(f"{target}.work")
    # The matrices are too small to gain from a second thread.
    with RunDir.open(folder, ITERATION, temporary=True) as run, threadpool_limits(1, "blas"):
        _resume(run, iteration, commands[-1], os.fspath(start or "the first weights"))
        for step in iteration.run(steps, lr, seed):
            if step % _CHECKPOINT_STEPS == 0:
                with run.staged() as stage:
                    files.write_arrays(stage / _CHECKPOINT_FILE, iteration.to_arrays())
            if progress:
                progress(step * BATCH_SIZE, steps * BATCH_SIZE)
        if not _is_made(target, commands):  # a file may have been put there meanwhile
            storage.write(target, storage.SavedNetwork(rules, weights, commands))
    return Expert(str(target))


def _resume(run: RunDir, iteration: ExpertIteration, command: str, start: str) -> None:
    """Restore the checkpoint if there is one. Raises if it is of another command or start."""
    checkpoint = run.path / _CHECKPOINT_FILE
    if (
        run.record
        and checkpoint.exists()
        and _without_out([run.record["command"]]) != _without_out([command])
    ):
        raise ValueError(f"{run.path} holds the work of `{run.record['command']}`; {ADVICE}")
    first_weights = Fingerprint({start: files.checksum(iteration.weights.tobytes())})
    run.begin({"command": command}, first_weights, Reads(), checkpoint.exists())
    if run.owns(_CHECKPOINT_FILE):
        iteration.restore(files.read_arrays(checkpoint, _MAX_CHECKPOINT_BYTES))
    elif checkpoint.exists():
        raise ValueError(
            f"{checkpoint} is damaged, or is no checkpoint of this run; delete it and run this "
            "again, which learns from the start to the same weights"
        )


def _read_start(start: str) -> storage.SavedNetwork:
    is_shipped = start in ruleset.PRESETS and ruleset.PRESETS[start].has_decisions
    return storage.of_preset(start) if is_shipped else storage.read(Path(start).expanduser())


def _without_out(commands: list[str]) -> list[str]:
    """Drop `--out` from each command, since one file can be named by many paths."""
    return [command.rpartition(" --out ")[0] for command in commands]


def _is_made(target: Path, commands: list[str]) -> bool:
    """Whether these commands have made the file already. Raises if any other file is there."""
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {target}: it must be a file in a folder that you can write")
    if not os.path.lexists(target):
        return False
    with contextlib.suppress(ValueError):
        if _without_out(storage.read(target).commands) == _without_out(commands):
            return True
    raise ValueError(f"{target} was not made by this command, so it is left alone; {ADVICE}")
