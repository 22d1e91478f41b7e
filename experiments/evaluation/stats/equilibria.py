"""The Nash mixture and alpha-rank of a matrix of zero-sum payoffs."""

from typing import NamedTuple

import numpy as np

from war_env.engine.state import Array

_NULL_SPACE_TOLERANCE = 1e-10
# Alpha-rank's selection pressure and population size, which are OpenSpiel's defaults.
ALPHA, POPULATION = 100, 50


def nash_mixture(payoffs: Array) -> Array:
    """Return the rows' weights in the maximum-entropy Nash equilibrium.

    This is the mixture of Nash averaging (Balduzzi et al., 2018, "Re-evaluating Evaluation").
    Equal rows count as one and share its weight, since entropy would favour an agent with copies.
    """
    _, first, inverse, copies = np.unique(
        payoffs.round(12) + 0.0, return_index=True, return_inverse=True, return_counts=True, axis=0
    )
    table = np.unique(payoffs[first], axis=1)
    weights = _max_entropy_equilibrium(table / (abs(table).max() or 1))
    return np.asarray((weights / copies)[inverse.ravel()])


class _Equilibrium(NamedTuple):
    weights: Array  # of the rows
    played_rows: Array  # masks of the support
    played_columns: Array
    value: float


def _interior_equilibrium(table: Array) -> _Equilibrium:
    """Find an equilibrium of maximal support by linear programming.

    By strict complementarity (Goldman and Tucker, 1956) there is one in which each row and column
    has either weight or regret, so this maximizes the least sum of the two.
    """
    from scipy import optimize

    rows, columns = table.shape
    # The unknowns: both sides' weights, the value, and that least sum.
    regret = np.zeros((rows + columns, rows + columns + 2))
    regret[:rows, rows:-2], regret[:rows, -2] = -table, 1
    regret[rows:, :rows], regret[rows:, -2] = table.T, -1
    unit = np.eye(rows + columns + 2)
    found = optimize.linprog(
        -unit[-1],
        A_ub=np.vstack([-regret, unit[-1] - unit[:-2] - regret]),
        b_ub=np.zeros(2 * len(regret)),
        A_eq=[unit[:rows].sum(axis=0), unit[rows:-2].sum(axis=0)],
        b_eq=[1, 1],
        bounds=[(0, None)] * len(regret) + [(None, None)] * 2,
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not found.success:
        raise ValueError(f"no Nash mixture was found: {found.message}")
    played = found.x[:-2] > np.maximum(regret @ found.x, 0)
    return _Equilibrium(found.x[:rows], played[:rows], played[rows:], float(found.x[-2]))


def _max_entropy_equilibrium(table: Array) -> Array:
    """Maximize the entropy of the rows' weights over all equilibria."""
    from scipy import linalg, optimize

    weights, played, played_columns, value = _interior_equilibrium(table)
    own, gains = weights[played], table[played].T - value
    # Every equilibrium gets just the value from the columns that are played.
    directions = linalg.null_space(
        np.vstack([gains[played_columns], np.ones(len(own))]), _NULL_SPACE_TOLERANCE
    )
    if directions.size:
        limits = np.vstack([gains[~played_columns], np.eye(len(own))])

        def negative_entropy(step: Array) -> tuple[float, Array]:
            logs = np.log((moved := own + directions @ step).clip(1e-30))
            return float(moved @ logs), logs @ directions

        best = optimize.minimize(
            negative_entropy,
            np.zeros(directions.shape[1]),
            jac=True,
            method="SLSQP",
            constraints=optimize.LinearConstraint(limits @ directions, -limits @ own),
            options={"ftol": 1e-14, "maxiter": 1000},
        )
        own = own + directions @ best.x
    weights = np.zeros(len(table))
    weights[played] = own.clip(0)
    return np.asarray(weights / weights.sum())


def alpha_rank(payoffs: Array) -> Array:
    """Return single-population alpha-rank, from the payoffs of all agents against all.

    See Omidshafiei et al., 2019, "alpha-Rank: Multi-Agent Evaluation by Evolution".
    """
    return _stationary_distribution(_fixation_probability(payoffs.T - payoffs))


def alpha_rank_of_sides(payoffs: Array) -> Array:
    """Return alpha-rank for each cell, with rows and columns as two populations."""
    rows, columns = (index.ravel() for index in np.indices(payoffs.shape))
    gains = payoffs.ravel() - payoffs.ravel()[:, None]
    rates = _fixation_probability(gains) * (columns == columns[:, None])
    rates += _fixation_probability(-gains) * (rows == rows[:, None])
    return _stationary_distribution(rates).reshape(payoffs.shape)


def _fixation_probability(gains: Array) -> Array:
    """Return the probability that one mutant with this gain replaces a population."""
    pressure = np.maximum(ALPHA * abs(gains), 1e-300)
    probabilities = np.expm1(-pressure) / np.expm1(-POPULATION * pressure)
    return np.asarray(probabilities * np.exp(-(POPULATION - 1) * pressure * (gains < 0)))


def _stationary_distribution(rates: Array) -> Array:
    """Solve the Markov chain with these rates from each row to each column."""
    balance = rates.T - np.diag(rates.sum(axis=1))
    balance[-1] = 1  # one equation follows from the others, so normalization replaces it
    shares = np.linalg.solve(balance, np.eye(len(rates))[-1]).clip(0)
    return np.asarray(shares / shares.sum())
