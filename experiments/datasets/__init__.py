"""An agent's games as a dataset for offline learning. This needs the `datasets` extra."""

import dataclasses
import json
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium

import war_env
from war_env import ruleset
from war_env.experiments.datasets.episodes import Recorder
from war_env.experiments.evaluation.measures.sizes import DATASET_GAMES
from war_env.game.seeds import check_seed
from war_env.observation import layout
from war_env.policy.names import AGENTS, AgentLike, load_seats
from war_env.policy.spec import parts_of, spelt
from war_env.ruleset import Rules
from war_env.support import checks

MAX_GAMES = 10_000_000


def write_dataset(
    rules: Rules | str,
    agent: AgentLike,
    games: int = DATASET_GAMES,
    seed: int = 0,
    *,
    dataset_id: str | None = None,
    opponent: AgentLike | Sequence[AgentLike] = "random",
    seat: int | None = None,
    view: str = "counting",
    history: int = 0,
    reward: str = "sparse",
    stream: str = "training",
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """Write an agent's games as a Minari dataset, as it would play them in the single-agent env.

    Episode `n` is game `n` of the seed, and its `infos` hold `action_mask`, `seat` and `opponent`.
    A cut game ends in a termination. The dataset goes into Minari's folder, `~/.minari/datasets` or
    `MINARI_DATASETS_PATH`, and never replaces another.

    Args:
        rules: A `Rules`, or a preset's name.
        agent: Any agent. It decides on its own view, whatever `view` is stored.
        games: The number of episodes.
        seed: Which deals and random draws.
        dataset_id: Minari's name for it; by default like `war/classic/counter-v0`.
        opponent, seat, view, history, reward, stream: As for the env.
        progress: Called with the games written, and the number of all.

    Returns:
        The `minari.MinariDataset`.

    Example:
        >>> from war_env import experiments
        >>> dataset = experiments.write_dataset("mini", "counter", 100)
        >>> dataset.id, dataset.total_episodes
        ('war/mini/counter-v0', 100)
    """
    for module in ("minari", "h5py", "PIL"):
        checks.require_extra(module, "datasets")
    import minari
    from minari.dataset.minari_storage import MinariStorage

    from war_env.experiments.datasets import hdf5, storage

    rules, games = ruleset.rules(rules), checks.whole_number("games", games, 1, MAX_GAMES)
    seen, seed = layout(rules, view, history), check_seed(seed)
    (player,) = load_seats([agent], 1, rules)
    if player.watches:
        raise ValueError(f"{player.name} follows its rivals' moves, so it can only be the opponent")
    if opponent is None:
        raise ValueError("opponent must be an agent, since a dataset holds one seat's episodes")
    options: dict[str, Any] = {"seat": seat, "reward": reward, "stream": stream}
    # A cut is paid, so no learner may bootstrap from it, and d3rlpy refuses a step with both flags.
    options["terminal_cut"] = True
    recorder = Recorder(player, seen, games, seed, opponent, **options)
    options |= {"view": seen.view, "history": seen.history, "opponent": _storable(opponent)}
    if dataset_id is None:
        name = re.sub(r"\W+", "_", player.name)[-100:].strip("_") or "agent"
        dataset_id = f"war/{ruleset.nearest_preset(rules)}/{name}-v0"

    with storage.drafting(dataset_id) as data:
        actions = gymnasium.spaces.Discrete(rules.top_rank + 1)
        stored = MinariStorage.new(data, seen.space(), actions, _spec(rules, options))
        done = steps = 0
        with hdf5.episode_writer(data / storage.EPISODES_FILE) as write:
            for index, piece, is_last in recorder.pieces():
                write(index, piece, is_last)
                done, steps = done + is_last, steps + len(piece["actions"])
                if progress:
                    progress(done, games)
        stored.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "total_episodes": games,
                "total_steps": steps,
                "dataset_size": stored.get_size(),
                "algorithm_name": player.name,
                "description": f"Games of War by {player.name}, under {ruleset.describe(rules)}.",
                "requirements": [f"war-env>={war_env.__version__}"],
                "seed": seed,
                "cut_episodes": recorder.cut_games,
            }
        )
    return minari.load_dataset(dataset_id)


def _spec(rules: Rules, options: dict[str, Any]) -> Any:
    preset = ruleset.nearest_preset(rules)
    given = {"preset": preset, **ruleset.differences(rules, ruleset.PRESETS[preset]), **options}
    plain = json.loads(json.dumps(given, default=lambda number: number.item()))  # numpy's
    return dataclasses.replace(gymnasium.spec(ruleset.env_id(preset)), kwargs=plain)


def _storable(opponent: Any) -> Any:
    """An opponent as `recover_environment` can find it from any folder."""
    if isinstance(opponent, list | tuple):
        return [_storable(each) for each in opponent]
    if isinstance(opponent, Mapping):
        return {_storable(each): weight for each, weight in opponent.items()}
    if isinstance(opponent, os.PathLike):
        return os.path.abspath(opponent)
    if isinstance(opponent, str):
        return spelt(part._replace(base=_from_anywhere(part.base)) for part in parts_of(opponent))
    warnings.warn(
        "an opponent that is an object cannot be stored: give it to recover_environment(opponent=)",
        checks.WarWarning,
        stacklevel=3,
    )
    return "an object, to be given to recover_environment"


def _from_anywhere(name: str) -> str:
    is_folder = checks.plain_name(name) not in AGENTS and os.path.exists(name)
    return os.path.abspath(name) if is_folder else name
