"""The tables and plots of studies.md."""

import pandas

from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.tables import interval_text
from war_env.experiments.runs.config.reading import STUDIES
from war_env.experiments.runs.config.toml import read_toml
from war_env.experiments.runs.report.results import (
    estimate_of,
)
from war_env.experiments.runs.report.style import plot_style
from war_env.experiments.runs.report.training_plots import (
    TrainingRun,
    learning_curves,
    mean_and_band,
)

from .pages import DOCS, table
from .results import by_opponent, grid, payoff, percent, played, run, stored_run, win_rates


def deck_size_tables():
    frame = run("deck_size").rename(lambda ranks: 4 * ranks, level="ranks")
    frame = frame.rename_axis(index={"ranks": "cards"})
    rows = [
        [
            cards,
            f"{row['value', 'pots_to_order']:,.1f}",
            *(percent(row, f"win_rate_change_{how}") for how in ("rms", "at_most")),
        ]
        for (cards, *_), row in frame.xs("", level="agent").iterrows()
    ]
    header = ["cards", "such decisions in a game", "root mean square gap", "mean gap, at most"]
    yield "studies.md", "one decision", table(header, rows)
    best, frame = frame["value", "exact_payoff"].dropna().groupby("cards").first(), played(frame)
    shown = frame.index.isin(["counter", "counter:memory=10", "high_first"], "agent")
    yield "studies.md", "deck_size", win_rates(frame[shown], "cards", "agent")
    rows = [
        [cards, payoff(row), f"{best[cards]:+.3f}" if cards in best else ""]
        for (cards, *_), row in frame.xs("counter", level="agent").iterrows()
    ]
    header = ["cards", "payoff of `counter`", "payoff of the best response"]
    yield "studies.md", "deck_size payoffs", table(header, rows)


def memory_tables():
    frame = run("memory")
    frame["value", "cut"] = frame["value", "cut"].groupby(["case", "against"]).transform("sum")
    means = frame.dropna(subset=[("value", "win_rate_iqm")]).rename_axis(index={"case": "view"})
    yield "studies.md", "memory", by_opponent(means, "view", "_iqm")


def study_tables():
    yield "studies.md", "prisoners", by_opponent(played(run("prisoners")), "agent")

    def period(row):
        median = row["value", "period_median"]
        return f"{median:,.0f}" if median > 0 else ""

    frame = played(run("endless"))
    cut_rates = grid(frame, "agent", "against", lambda row: percent(row, "cut_rate"))
    yield "studies.md", "endless", cut_rates
    yield "studies.md", "endless periods", grid(frame, "agent", "against", period)

    rows = []
    for case, own in played(run("house_rules")).groupby("case", sort=False):
        counter, high_first, random = (row for _, row in own.iterrows())
        cut = counter["value", "cut"] + high_first["value", "cut"]
        length = interval_text(Estimate(*random[:, "battles"][["value", "low", "high"]]), ".1f")
        skill = [percent(counter), payoff(counter), percent(high_first)]
        rows.append([case, *skill, f"{cut:,.0f}", length])
    header = ["rules", "`counter` wins", "`counter`'s payoff", "`high_first` wins"]
    yield "studies.md", "house_rules", table([*header, "cut games", "length"], rows)


def secrecy_tables():
    frame = played(run("secrecy"))
    for against in ("random", "counter"):
        own = frame.xs(against, level="against")
        yield "studies.md", f"secrecy {against}", win_rates(own, "agent", "case")

    frame = run("secrecy_small")["value"].rename_axis(index={"max_battles": "battles"})
    exploitable = frame.loc["secret order"].dropna(subset="exploitability")
    text = grid(exploitable, "battles", "agent", lambda row: f"{row['exploitability']:.4f}")
    yield "studies.md", "secrecy exploitability", text

    def shares(measure):
        return (100 * frame[measure].dropna()).map("{:.0f}".format).reset_index(name="share")

    both = shares("mixing_rate").assign(against="decisions mixed"), shares("high_first_rate")
    both = pandas.concat(both)
    rows = [[*names, *own["share"]] for names, own in both.groupby(["battles", "case"])]
    header = ["battles", "rule", *both["against"].unique()]
    yield "studies.md", "secrecy mixing", table(header, rows)


def mixing_curves():
    """Each learner's curves of exploitability, one for each seed."""
    for study in ("baselines_secret_small", "mixing_long"):
        results = stored_run(study)
        for point in range(len(results.points)):
            curves = [row["value"] for row in results.rows("learning_curve", point)]
            yield results.label(point) or "falling entropy, longer", curves
    steps, curves = read_toml(STUDIES / "mixing_league.toml")["training"]["steps"], []
    for seed in range(0, 500, 100):  # far apart, as a round's seed is the league's plus its number
        rows = stored_run("mixing_league", f"mixing_league_{seed}", seed=seed).rows(
            "exploitability"
        )
        values = enumerate(row["value"] for row in rows)
        curves.append([{"steps": done * steps, "exploitability": own} for done, own in values])
    yield "league", curves


def mixing_tables():
    learners, solved, rows = dict(mixing_curves()), stored_run("mixing_solved"), []
    for name, curves in learners.items():
        steps, *band = (part[-1] for part in mean_and_band(curves, "exploitability"))
        last = [curve[-1]["exploitability"] for curve in curves]
        mean = interval_text(Estimate(*band), ".3f")
        rows.append([name, f"{steps / 1e6:.1f}M", mean, f"{min(last):.3f}-{max(last):.3f}"])
    header = ["learner", "steps", "exploitability", "its seeds"]
    yield "studies.md", "mixing learners", table(header, rows)

    exact = {row["agent"]: row["value"] for row in solved.rows("exploitability")}
    rows = [[f"`{name}`", f"{exact[name]:.4f}"] for name in sorted(exact, key=exact.get)]
    for row in solved.rows("exploitability_at_least"):
        bound = f"at least {interval_text(estimate_of(row), '.2f')}, from {row['n']:,} games"
        rows.append([f"`{row['agent']}`", bound])
    yield "studies.md", "mixing agents", table(["agent", "exploitability"], rows)

    levels = {name: {"exploitability": exact[name]} for name in ("random", "cfr")}
    runs = {name: TrainingRun(curves, levels) for name, curves in learners.items()}
    with plot_style() as render:
        figure = learning_curves(runs, "")
        figure.axes[0].set_xscale("symlog", linthresh=2e6)  # so that the short runs can be seen
        millions = (0, 1, 2, 4, 8, 16, 32)
        figure.axes[0].set_xticks([own * 1e6 for own in millions], [f"{own}M" for own in millions])
        (DOCS / "images" / "mixing.png").write_bytes(render(figure, ())["png"])
