"""A run's page and plots, drawn from its stored results."""

from pathlib import Path

from war_env import files


def write_report(run: files.PathLike) -> Path:
    """Draw report.html and plots/ in a run folder. Returns the page's path."""
    from war_env.experiments.report.page import write_page  # matplotlib is slow to import

    return write_page(Path(run))
