"""A run's stored results, and the page, plots and tables that are made from them."""

from pathlib import Path

from war_env.support import files


def write_report(run: files.PathLike, vector: bool = True) -> Path:
    """Draw report.html, plots/ and tables/ again from a run's results. Returns the page's path.

    Args:
        run: The folder of a finished run.
        vector: Also write each plot as SVG and PDF. That takes three times as long, so `run`
            leaves them out.

    Example:
        >>> from war_env import experiments
        >>> results = experiments.run({"preset": "mini", "agents": ["counter"]}, "runs/first")
        >>> experiments.write_report("runs/first").name
        'report.html'
    """
    from war_env.experiments.runs.config.places import RUN
    from war_env.experiments.runs.report.page import write_page  # matplotlib is slow to import
    from war_env.experiments.runs.report.results import require_results
    from war_env.support.rundir import RunDir

    require_results(Path(run))
    with RunDir.open(Path(run), RUN) as folder:
        return write_page(folder, vector)
