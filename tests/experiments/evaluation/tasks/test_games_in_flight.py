"""The rungs of a ladder and the seats of a match-up share their batches."""

import numpy as np
import pytest

import war_env
from war_env import experiments
from war_env.game.seeds import key_for
from war_env.policy.names import load_seats
from war_env.simulation import Series, simulate_together

RUNGS = ["random", "counter:epsilon=0.3", "trained", "trained:epsilon=0.2 + high_first"]


class Alternating:
    """Plays its lowest and its highest action in turn, within each game."""

    stateful = True

    def __init__(self):
        self.turns, self.rows = {}, []

    def act(self, observations, masks, episodes):
        self.rows.append(len(masks))
        for episode in episodes.tolist():
            self.turns[episode] = self.turns.get(episode, 0) + 1
        is_odd = np.array([self.turns[episode] % 2 for episode in episodes.tolist()])
        highest = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return np.where(is_odd, masks.argmax(axis=1), highest)

    def forget(self, episodes):
        for episode in episodes.tolist():
            del self.turns[episode]


@pytest.mark.parametrize("preset", ["mini", "three_player"])
def test_series_that_share_a_batch_end_as_they_do_alone(preset):
    rules, agent = war_env.rules(preset, max_battles=40), Alternating()
    key, others = key_for(3, "evaluation"), rules.players - 1
    tables = [[agent, *[rung] * others][::way] for rung in RUNGS for way in (1, -1)]
    loaded = war_env.agents.load(agent)
    series = [
        Series(
            rules,
            load_seats([loaded if own is agent else own for own in table], others + 1, rules),
            9 + at,
            key,
            at,
        )
        for at, table in enumerate(tables)
    ]
    together = simulate_together(series, threads=1)
    assert not agent.turns
    assert max(agent.rows) > max(own.games for own in series)
    for at, (table, results) in enumerate(zip(tables, together, strict=True)):
        alone = war_env.simulate(rules, table, 9 + at, seed=3, first=at)
        assert results.cards.tolist() == alone.cards.tolist()
        assert results.battles.tolist() == alone.battles.tolist()


def test_a_quick_score_asks_an_agent_about_the_games_of_many_rungs_at_once():
    class Enough(Exception):
        pass

    class Counting(Alternating):
        def act(self, observations, masks, episodes):
            raise Enough(len(masks))

    with pytest.raises(Enough) as stopped:
        experiments.evaluate(Counting(), "classic", quick=True)
    # The largest rung has 100 games a seat, and in about half of them the agent decides first.
    assert stopped.value.args[0] > 300
