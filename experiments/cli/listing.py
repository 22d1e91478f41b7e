"""`war list`"""

from war_env import ruleset
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json
from war_env.experiments.tables import print_table
from war_env.experiments.tasks.catalogue import TASKS
from war_env.policy.catalogue import AGENTS


def command(as_json: options.AsJson = False) -> None:
    """Show the presets, the agents, the tasks and the studies."""
    from war_env.experiments.configs.reading import study_titles

    agents = {name: description for name, (_, description) in AGENTS.items()}
    studies, tasks = study_titles(), {task.id: task.asks for task in TASKS}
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
    print_table("Presets", ["name", "env id", "differs from classic"], rows, 3)
    print_table("\nAgents", ["name", "plays"], list(agents.items()), 2)
    print_table("\nTasks, for `war evaluate`", ["name", "asks"], list(tasks.items()), 2)
    print_table("\nStudies, for `war run`", ["name", "asks"], list(studies.items()), 2)
