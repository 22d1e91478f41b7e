"""Which agents matter, from a table of zero-sum payoffs: the Nash mixture and alpha-rank."""

import numpy as np

from war_env.engine.state import Array

_ROUNDING = 1e-10
# Alpha-rank's selection pressure and population size, which are OpenSpiel's defaults.
ALPHA, POPULATION = 100, 50


def nash_mixture(payoffs: Array) -> Array:
    """The weights of the rows that do best against their worst column, and of those the ones
    with the most entropy. Equal rows count as one and share its weight, as entropy alone would
    favour an agent for having copies."""
    _, first, kinds, copies = np.unique(
        payoffs.round(12) + 0.0, return_index=True, return_inverse=True, return_counts=True, axis=0
    )
    table = np.unique(payoffs[first], axis=1)
    weights = _most_entropy(table / (abs(table).max() or 1))
    return np.asarray((weights / copies)[kinds.ravel()])


def _inner_equilibrium(table: Array) -> tuple[Array, Array, Array, float]:
    """One that plays every row and column that any does. Returns the rows' weights, which rows
    and which columns are played, and the game's value.

    There is one in which each row and column either has weight or does worse than the value
    (Goldman and Tucker), so this raises the least sum of the two.
    """
    from scipy import optimize

    rows, columns = table.shape
    # The unknowns: both sides' weights, the value, and that least sum.
    worse = np.zeros((rows + columns, rows + columns + 2))
    worse[:rows, rows:-2], worse[:rows, -2] = -table, 1
    worse[rows:, :rows], worse[rows:, -2] = table.T, -1
    unit = np.eye(rows + columns + 2)
    found = optimize.linprog(
        -unit[-1],
        A_ub=np.vstack([-worse, unit[-1] - unit[:-2] - worse]),
        b_ub=np.zeros(2 * len(worse)),
        A_eq=[unit[:rows].sum(axis=0), unit[rows:-2].sum(axis=0)],
        b_eq=[1, 1],
        bounds=[(0, None)] * len(worse) + [(None, None)] * 2,
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not found.success:
        raise ValueError(f"no Nash mixture was found: {found.message}")
    played = found.x[:-2] > np.maximum(worse @ found.x, 0)
    return found.x[:rows], played[:rows], played[rows:], float(found.x[-2])


def _most_entropy(table: Array) -> Array:
    from scipy import linalg, optimize

    weights, played, met, value = _inner_equilibrium(table)
    own, gains = weights[played], table[played].T - value
    # Every equilibrium gets just the value from the columns that are played.
    ways = linalg.null_space(np.vstack([gains[met], np.ones(len(own))]), _ROUNDING)
    if ways.size:
        limits = np.vstack([gains[~met], np.eye(len(own))])

        def negative_entropy(step: Array) -> tuple[float, Array]:
            logs = np.log((moved := own + ways @ step).clip(1e-30))
            return float(moved @ logs), logs @ ways

        best = optimize.minimize(
            negative_entropy,
            np.zeros(ways.shape[1]),
            jac=True,
            method="SLSQP",
            constraints=optimize.LinearConstraint(limits @ ways, -limits @ own),
            options={"ftol": 1e-14, "maxiter": 1000},
        )
        own = own + ways @ best.x
    weights = np.zeros(len(table))
    weights[played] = own.clip(0)
    return np.asarray(weights / weights.sum())


def alpha_rank(payoffs: Array) -> Array:
    """The share of time that one evolving population spends on each agent (Omidshafiei and
    others, 2019), from the payoffs of all against all."""
    return _time_shares(_takes_over(payoffs.T - payoffs))


def alpha_rank_of_sides(payoffs: Array) -> Array:
    """The same for each cell, when rows and columns are a population each."""
    rows, columns = (index.ravel() for index in np.indices(payoffs.shape))
    gains = payoffs.ravel() - payoffs.ravel()[:, None]
    moves = _takes_over(gains) * (columns == columns[:, None])
    moves += _takes_over(-gains) * (rows == rows[:, None])
    return _time_shares(moves).reshape(payoffs.shape)


def _takes_over(gains: Array) -> Array:
    """The chance that one mutant which does so much better replaces a whole population."""
    pressure = np.maximum(ALPHA * abs(gains), 1e-300)
    chances = np.expm1(-pressure) / np.expm1(-POPULATION * pressure)
    return np.asarray(chances * np.exp(-(POPULATION - 1) * pressure * (gains < 0)))


def _time_shares(moves: Array) -> Array:
    """The stationary distribution of a chain with these rates, from each row to each column."""
    balance = moves.T - np.diag(moves.sum(axis=1))
    balance[-1] = 1  # one equation follows from the others, and gives way to their sum
    shares = np.linalg.solve(balance, np.eye(len(moves))[-1]).clip(0)
    return np.asarray(shares / shares.sum())
