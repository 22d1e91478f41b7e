"""`war compile`"""

from war_env.experiments.cli import options
from war_env.experiments.cli.output import working
from war_env.support import checks
from war_env.support.threads import check_threads


def command(workers: options.Workers = None) -> None:
    """Fill the cache of compiled code, so that no later run waits."""
    workers = check_threads(workers, "workers")  # before the engine is imported
    from war_env.experiments.runs.compiling import compile_all

    with working("compiling") as report:
        folder = compile_all(workers, report)
    print(checks.printable(f"All is compiled, in {folder}"))
