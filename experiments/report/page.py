"""report.html, one page that needs no other file, and the files of its plots and tables."""

import base64
import re
from pathlib import Path

import jinja2

from war_env.experiments.report.files import PAGE_FILE, RESULTS_FILE, config_text, read_results
from war_env.experiments.report.page_tables import tables_of
from war_env.experiments.report.plots import draw_all
from war_env.experiments.report.results import StoredResults
from war_env.support import checks
from war_env.support.rundir import RunDir


def write_page(run: RunDir, vector: bool) -> Path:
    folder, stored = run.path, read_results(run.path)
    try:
        results = StoredResults(stored)
        tables = tables_of(results, stored.get("experiment"))
        plots = draw_all(results, vector)
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{folder / RESULTS_FILE} is damaged ({error!r})") from None
    sections: dict[str, list[dict[str, str]]] = {}
    for plot in plots:
        for suffix, data in plot.files.items():
            run.write(f"plots/{plot.name}.{suffix}", data)
        image = {"alt": plot.description, "data": base64.b64encode(plot.files["png"]).decode()}
        sections.setdefault(plot.section, []).append(image)
    for table, *_ in tables:
        name = "_".join(re.findall("[a-z0-9]+", table.title.lower()))
        run.write(f"tables/{name}.tex", table.to_latex().encode())
    source = (Path(__file__).parent / "page.html").read_text()
    template = jinja2.Template(source, autoescape=True)
    config = stored.get("config") or config_text(folder)
    page = template.render(results=results, tables=tables, sections=sections, config=config)
    run.write(PAGE_FILE, checks.printable(page).encode())
    return folder / PAGE_FILE
