"""What did a run find? Its stored results, and the page and plots that are drawn from them."""

from pathlib import Path

from war_env.support import files


def write_report(run: files.PathLike) -> Path:
    """Draw report.html and plots/ again from a run's stored results. Returns the page's path.

    Args:
        run: The folder of a finished run.

    Example:
        >>> from war_env import experiments
        >>> results = experiments.run({"preset": "mini", "agents": ["counter"]}, "runs/first")
        >>> experiments.write_report("runs/first").name
        'report.html'
    """
    from war_env.experiments.report.page import write_page  # matplotlib is slow to import

    return write_page(Path(run))
