"""The row of `war benchmark` that sets a long tuning against a short one."""

from war_env.experiments.benchmarks import costs


def test_the_tuning_row_divides_the_cost_of_400_trials_by_that_of_40(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.report.page.draw_all", lambda results, vector: [])
    took, tune = {}, costs._tune
    monkeypatch.setattr(costs, "_tune", lambda n: took.setdefault(n, tune(max(n // 40, 1))))
    (figure,) = costs.tuning()
    assert figure.value == took[400] / took[40]
