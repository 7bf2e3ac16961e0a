"""The best pure strategy of a small game, by an integer program over its sequence form."""

import numpy as np
from scipy import optimize, sparse

from env500.exact.solving import tree_of


def least_gain_against_a_pure_strategy(rules):
    tree = tree_of(rules)
    return -np.mean([most_assured(tree, dealer, seat) for dealer, seat in ((0, 0), (0, 1))])


def most_assured(tree, dealer, seat):
    """The points per hand that a seat can be sure of without mixing, under one dealer."""
    dealers = tree.views.states["dealer"]
    moves = tree.endings.moves[:, :, 0]
    own = dealers[moves.max(axis=1) // len(tree.actions)] == dealer
    payoffs = (2 if seat == 0 else -2) * tree.endings.payoffs[own, 0]
    cells = tree.legal.size
    matrix = sparse.csr_array((payoffs, (moves[own, seat], moves[own, 1 - seat])), (cells, cells))
    (ours, our_moves), (theirs, their_moves) = (plans(tree, dealer, s) for s in (seat, 1 - seat))
    matrix = matrix[our_moves][:, their_moves]
    # The unknowns are our plan, then what each of their decisions leaves us.
    sizes = [len(our_moves), theirs.shape[0]]
    start = np.eye(1, ours.shape[0])[0]
    found = optimize.milp(
        -np.eye(1, sum(sizes), sizes[0])[0],
        integrality=np.repeat([1, 0], sizes),
        bounds=optimize.Bounds(np.repeat([0, -np.inf], sizes), np.inf),
        constraints=[
            (sparse.hstack([-matrix.T, theirs.T]), -np.inf, 0),
            (sparse.hstack([ours, sparse.csr_array((len(start), sizes[1]))]), start, start),
        ],
    )
    assert found.success
    return -found.fun


def plans(tree, dealer, seat):
    """The sums that a seat's plan must keep, and the moves that are its columns."""
    decisions = np.flatnonzero((tree.seats == seat) & (tree.views.states["dealer"] == dealer))
    decisions = decisions[decisions > 0]
    rows, actions = np.nonzero(tree.legal[decisions])
    moves = np.r_[0, decisions[rows] * len(tree.actions) + actions]
    signs = np.repeat([1, -1], [len(moves), len(decisions)])
    rows = np.r_[0, rows + 1, 1 + np.arange(len(decisions))]
    columns = np.r_[np.arange(len(moves)), moves.searchsorted(tree.parents[decisions])]
    return sparse.csr_array((signs, (rows, columns))), moves
