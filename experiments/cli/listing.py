"""`war list`"""

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json
from war_env.experiments.evaluation.tables import Table, print_blocks
from war_env.experiments.evaluation.tasks.registry import latest_tasks
from war_env.policy.registry import AGENTS


def command(as_json: options.AsJson = False) -> None:
    """Show the presets, the agents, the tasks and the studies."""
    from war_env.experiments.runs.config.reading import study_titles

    agents = {name: description for name, (_, description) in AGENTS.items()}
    studies, tasks = study_titles(), {task.id: task.asks for task in latest_tasks()}
    if as_json:
        presets = {
            name: {"id": ruleset.env_id(name), "rules": ruleset.to_fields(rules)}
            for name, rules in ruleset.PRESETS.items()
        }
        print_json({"presets": presets, "agents": agents, "studies": studies, "tasks": tasks})
        return
    rows = [
        [
            name,
            ruleset.env_id(name),
            " ".join(f"{k}={v}" for k, v in ruleset.differences(rules).items()),
        ]
        for name, rules in ruleset.PRESETS.items()
    ]
    print_blocks(
        Table("Presets", ["name", "env id", "differs from classic"], rows, text_columns=3),
        "",
        Table("Agents", ["name", "plays"], list(agents.items()), text_columns=2),
        "",
        Table("Tasks, for `war evaluate`", ["name", "asks"], list(tasks.items()), text_columns=2),
        "",
        Table("Studies, for `war run`", ["name", "asks"], list(studies.items()), text_columns=2),
    )
