"""`war train`"""

import contextlib
import hashlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from war_env import agents, ruleset
from war_env.agents.training.config import Training, defaults_of, with_rule_sets
from war_env.experiments.cli import options
from war_env.experiments.cli.output import print_json
from war_env.experiments.evaluation.tables import percent_text
from war_env.ruleset import Rules
from war_env.support import checks


def _as_typed(default: Any) -> str:
    words = default if isinstance(default, tuple) else () if default is None else (default,)
    return " ".join(map(str, words)) or "none"


def _setting_options() -> list[Any]:
    made = []
    for name, field in Training.model_fields.items():
        kind: Any = float if field.default is None else type(field.default)
        text = field.description
        if kind is tuple:
            kind = list[str] if name in ("opponents", "also_rules") else list[int]
            text = f"{text} Repeat it for several."
        text = f"{text} [default: {defaults_of(name, _as_typed)}]"
        made.append(options.keyword_option(name, kind, text))
    return made


@options.with_rules(several=True)
@options.with_options("settings", _setting_options(), dict)
def command(
    context: typer.Context,
    rules: list[Rules],
    settings: dict[str, Any],
    out: Annotated[
        Path | None,
        typer.Option(help="The agent's folder. By default one in runs/ for these settings."),
    ] = None,
    seed: options.Seed = 0,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with the run in this folder; more --steps extend it.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Train an agent with PPO. The same command goes on with a run that was stopped."""
    first, training = rules[0], with_rule_sets(rules, Training.parse(settings))
    from war_env.agents.training import train
    from war_env.agents.training.evaluation import kept_point
    from war_env.experiments.evaluation.stats.intervals import share_interval

    if resume:
        if options.typed(context) - {"resume", "steps", "as_json"}:
            raise ValueError(
                "--resume takes its settings from the folder, and no others but --steps"
            )
        out, (first, stored, seed, _) = resume, train.read_record(resume)
        training = Training.parse(stored.model_dump(exclude={"extended_from"}) | settings)
    digest = hashlib.sha256(train.command_for(first, training, seed).encode()).hexdigest()[:6]
    folder = out or Path("runs", f"{ruleset.nearest_preset(first)}-{digest}")

    with contextlib.redirect_stdout(sys.stderr):  # for whatever a user's agent prints
        agents.train(first, folder, seed, verbose=True, **training.model_dump())
        curve = train.read_record(folder).curve
        _draw_curve(folder)
    best = kept_point(curve, training.keep)
    if as_json:
        print_json({"agent": str(folder), "validation": best, "curve": curve})
        return
    exact = best.get("exploitability")
    exploitability = "" if exact is None else f" Its exact exploitability is {exact:.4f}."
    summary = (
        f"Kept the network from step {best['steps']:,}: it won "
        f"{percent_text(share_interval(best['wins'], best['games']))}% of {best['games']:,} "
        f"validation games against {training.eval_opponent}, with {best['cut']} cut."
        f"{exploitability}\n"
        f"To measure it on deals that had no part in its training:\n"
        f"  {train.command_line('compare', first, [str(folder), 'counter', 'random'])}"
    )
    print(checks.printable(summary))


def _draw_curve(folder: Path) -> None:
    from war_env.agents.training import train
    from war_env.agents.training.references import references
    from war_env.experiments.runs.report.plots import learning_curve_png  # slow to import
    from war_env.support.rundir import RunDir

    rules, training, seed, curve = train.read_record(folder)
    known = references(rules, training, seed, train.load_other_agents(rules, training))
    png = learning_curve_png([known["start"], *curve], training.eval_opponent, known["baselines"])
    with RunDir.open(folder, train.TRAINING) as run:
        run.write("learning_curve.png", png)
