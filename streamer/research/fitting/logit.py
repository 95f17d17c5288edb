"""Fits the weights of a conditional logit by penalised maximum likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, prod

import numpy as np
from scipy import linalg, optimize, sparse, special

from streamer.arrays import Floats, Ints
from streamer.eyes.terms import Axis, Term

_ROUNDS = 3
_STEPS = 10
_CHOICES_FOR_HESSIAN = 4000


@dataclass(frozen=True)
class WeightTable:
    """A table of weights to fit, with its Gaussian prior."""

    axes: tuple[Axis, ...]
    prior: Floats
    stiffness: float  # the L2 penalty on a weight's change from the prior
    smoothness: float  # the L2 penalty on the difference between neighbouring bins' changes

    def penalty(self) -> sparse.sparray:
        """The quadratic form on the weights' change from the prior."""
        shape = self.prior.shape
        penalty = self.stiffness * sparse.eye_array(prod(shape))
        for position, axis in enumerate(self.axes):
            if axis.neighbours != "none":
                steps = np.roll(np.eye(axis.size), 1, axis=1) - np.eye(axis.size)
                steps = steps if axis.neighbours == "ring" else steps[:-1]
                before = sparse.eye_array(prod(shape[:position]))
                after = sparse.eye_array(prod(shape[position + 1 :]))
                penalty += self.smoothness * sparse.kron(sparse.kron(before, steps.T @ steps), after)
        return penalty


@dataclass
class Choices:
    """Recorded choices, each among the same number of alternatives, gathered batch by batch."""

    tables: Mapping[str, WeightTable]
    _columns: list[Ints] = field(default_factory=list)
    _values: list[Floats] = field(default_factory=list)
    _offsets: list[Floats] = field(default_factory=list)
    _chosen: list[Ints] = field(default_factory=list)
    _used: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self._chosen))

    def add(self, terms: dict[str, Term], offsets: Floats, chosen: Ints) -> None:
        """Adds a batch. `chosen` (choices,) indexes the alternatives.

        `offsets` (choices, alternatives) are the parts of the scores that are not fitted.
        """
        self._used = list(terms)
        columns = np.empty((*offsets.shape, len(terms)), np.int32)
        values = np.empty(columns.shape, np.float32)
        first = 0
        for place, (name, term) in enumerate(terms.items()):
            prior = self.tables[name].prior
            columns[..., place] = first + term.flat_bins(prior.shape)
            values[..., place] = 1 if term.value is None else term.value
            first += prior.size
        self._columns.append(columns)
        self._values.append(values)
        self._offsets.append(offsets)
        self._chosen.append(chosen)

    def fit(self) -> dict[str, Floats]:
        """The weights of every table that the choices use."""
        if not len(self):
            return {}
        tables = [self.tables[name] for name in self._used]
        prior = np.concatenate([table.prior.ravel() for table in tables])
        penalty = sparse.block_diag([table.penalty() for table in tables], format="csr")
        columns = np.concatenate(self._columns, axis=None)
        values = np.concatenate(self._values, axis=None)
        row_starts = np.arange(0, len(values) + 1, len(tables), dtype=np.int32)
        design = sparse.csr_array((values, columns, row_starts), shape=(len(row_starts) - 1, len(prior)))
        offsets = np.concatenate(self._offsets, dtype=np.float32)
        chosen = np.concatenate(self._chosen)
        offsets += (design @ prior.astype(np.float32)).reshape(offsets.shape)
        change: Floats = np.zeros(len(prior))
        for _ in range(_ROUNDS):
            change = _improve(change, design, offsets, chosen, penalty)
        ends = np.cumsum([table.prior.size for table in tables])
        parts = np.split((prior + change).astype(np.float32), ends[:-1])
        return {name: part.reshape(t.prior.shape) for name, part, t in zip(self._used, parts, tables, strict=True)}


def _improve(start: Floats, design: sparse.csr_array, offsets: Floats, chosen: Ints, penalty: sparse.sparray) -> Floats:
    """A few steps of L-BFGS, preconditioned with the Hessian.

    The terms overlap so much that a plain search would stop far from the best weights.
    """
    factor = linalg.cholesky(_hessian(start, design, offsets) + penalty, overwrite_a=True, check_finite=False)
    picked = np.arange(len(chosen)), chosen

    def weights(step: Floats) -> Floats:
        return start + linalg.solve_triangular(factor, step, check_finite=False)

    def cost(step: Floats) -> tuple[float, Floats]:
        change = weights(step)
        probabilities = _probabilities(change, design, offsets)
        penalty_gradient = penalty @ change
        negative_log_likelihood = -np.log(probabilities[picked] + 1e-30).sum(dtype=np.float64)
        probabilities[picked] -= 1
        gradient = linalg.solve_triangular(
            factor, probabilities.ravel() @ design + penalty_gradient, trans="T", check_finite=False
        )
        return negative_log_likelihood + change @ penalty_gradient / 2, gradient

    return weights(optimize.minimize(cost, 0 * start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x)


def _probabilities(weights: Floats, design: sparse.csr_array, offsets: Floats) -> Floats:
    return special.softmax((design @ weights.astype(np.float32)).reshape(offsets.shape) + offsets, axis=1)


def _hessian(weights: Floats, design: sparse.csr_array, offsets: Floats) -> Floats:
    """The Hessian of the cost, estimated from an even sample of the choices."""
    stride = ceil(len(offsets) / _CHOICES_FOR_HESSIAN)
    rows = np.arange(offsets.size).reshape(offsets.shape)[::stride]
    sample = design[rows.ravel()].astype(float)
    weighted = sparse.diags_array(_probabilities(weights, sample, offsets[::stride]).ravel()) @ sample
    means = sparse.kron(sparse.eye_array(len(rows)), np.ones((1, rows.shape[1])), format="csr") @ weighted
    dense_means = means.toarray()
    return stride * ((sample.T @ weighted).toarray() - dense_means.T @ dense_means)
