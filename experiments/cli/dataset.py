"""`war dataset`"""

from typing import Annotated

import typer

from war_env import experiments
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json, working
from war_env.experiments.evaluation.measures.sizes import DATASET_GAMES
from war_env.ruleset import Rules
from war_env.support import checks


@options.with_rules()
def command(
    rules: Rules,
    agent: Annotated[str, typer.Argument(help="Whose games.")],
    games: Annotated[int, options.count_option("How many.")] = DATASET_GAMES,
    dataset_id: Annotated[
        str | None,
        typer.Option("--id", help="Minari's name for it. By default war/PRESET/AGENT-v0."),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(help="One for all other seats, or repeated for each. By default random."),
    ] = None,
    seat: Annotated[int | None, options.count_option("By default a new one in each game.")] = None,
    view: Annotated[str, typer.Option(help="What the stored observations show.")] = "counting",
    history: Annotated[int, options.count_option("The latest cards that they list.")] = 0,
    reward: Annotated[str, typer.Option(help="sparse or cards.")] = "sparse",
    stream: Annotated[str, typer.Option(help="training, validation or evaluation.")] = "training",
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Write an agent's games as a Minari dataset. It goes to ~/.minari or MINARI_DATASETS_PATH."""
    opponents = opponent or ["random"]
    with working("games") as report:
        dataset = experiments.write_dataset(
            rules,
            agent,
            games,
            seed,
            dataset_id=dataset_id,
            opponent=opponents if len(opponents) > 1 else opponents[0],
            seat=seat,
            view=view,
            history=history,
            reward=reward,
            stream=stream,
            progress=report,
        )
    steps, cut = dataset.total_steps, dataset.storage.metadata["cut_episodes"]
    folder = str(dataset.storage.data_path.parent)
    if as_json:
        print_json({"id": dataset.id, "folder": folder, "games": games, "steps": steps, "cut": cut})
    else:
        print(checks.printable(f"{games:,} games ({cut:,} cut) and {steps:,} steps in {folder}"))
        print(f'Read it with minari.load_dataset("{dataset.id}").')
