"""Rewrites the generated tables, the pictures and the notebook of docs/. It needs the `test` extra.

All of it takes two and a half hours, and 4 GB; `refresh.py strength ladder` does just those parts.
The runs are kept in runs/docs; delete that to measure anew.

These change the published scores in the package, and then the tables that follow from them:

    refresh.py publish RUN_FOLDER [CONFIG]    adds the scores of a finished run
    refresh.py floors [TASK ...]              measures the floors and ceilings, in minutes a task
    refresh.py baselines                      trains all published methods again, in many hours
"""

import sys

from generators.images import animation, pictures
from generators.pages import fill
from generators.publishing import measure_floors, publish_baselines, publish_run
from generators.reference import reference_tables, speeds_tables
from generators.scores import scores_tables
from generators.strength import (
    ladder_tables,
    readers_tables,
    remembering_tables,
    solver_tables,
    strength_tables,
)
from generators.studies import (
    deck_size_tables,
    memory_tables,
    mixing_tables,
    secrecy_tables,
    study_tables,
)
from generators.tutorial import notebook

FILES = {"pictures": pictures, "animation": animation, "notebook": notebook}
TABLES = {
    tables.__name__.removesuffix("_tables"): tables
    for tables in (
        *(reference_tables, strength_tables, ladder_tables, scores_tables, speeds_tables),
        *(deck_size_tables, memory_tables, study_tables, secrecy_tables, mixing_tables),
        *(solver_tables, readers_tables, remembering_tables),
    )
}
PUBLISHING = {"publish": publish_run, "floors": measure_floors, "baselines": publish_baselines}


if __name__ == "__main__":
    parts = sys.argv[1:] or [*FILES, *TABLES]
    if parts[0] in PUBLISHING:
        try:
            PUBLISHING[parts[0]](*parts[1:])
        except ValueError as error:
            sys.exit(str(error))
        parts = ["scores"]
    for part in parts:
        if part in FILES:
            FILES[part]()
        else:
            for entry in TABLES[part]():
                fill(*entry)
