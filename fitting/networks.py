"""Fitting the scorer's small networks, in which a feature can be bound to speak only for a page."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import minimize

from focused.base.arrays import sigmoid
from focused.relevance.weights import Network

NOISE = 0.01  # the share of labels that are taken to be wrong
STEPS = 300


def mean_of(networks: Sequence[Network]) -> Network:
    """Return the one network whose log-odds are the mean of theirs."""
    linear, bias, hidden, hidden_bias, output = zip(*networks, strict=True)
    joined = np.hstack(hidden), np.concatenate(hidden_bias), np.concatenate(output) / len(networks)
    return Network(np.mean(linear, axis=0), np.mean(bias, axis=0), *joined)


def fit_network(
    names: Sequence[str],
    features,
    labels,
    weights,
    *,
    unbound: Collection[str],
    units: int,
    penalty: float,
    hidden_penalty: float,
    offset=0.0,
    allowed=1.0,
    seed: int = 0,
) -> Network:
    """Return the network whose log-odds, added to `offset`, fit the labels. `allowed` multiplies each probability.

    Its log-odds never fall when a feature rises, unless that one is `unbound`. The penalties are on the squares of the
    weights of standardised features, and are added to the mean loss.
    """
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.05)
    scaled = ((features - mean) / spread).astype(np.float32)
    weights, width = weights / weights.sum(), len(names)

    def packed(linear, bias, hidden, hidden_bias, output):
        """Return one vector. A number stands for a whole part."""
        parts = zip((linear, bias, hidden, hidden_bias, output), (width, 1, (width, units), units, units), strict=True)
        return np.concatenate([np.broadcast_to(part, shape).ravel() for part, shape in parts])

    def unpacked(vector) -> Network:
        linear, bias, hidden, hidden_bias, output = np.split(vector, np.cumsum([width, 1, width * units, units]))
        return Network(linear, bias[0], hidden.reshape(width, units), hidden_bias, output)

    penalties = packed(penalty, 0, hidden_penalty, 0, hidden_penalty)

    def loss(vector):
        network = unpacked(vector.astype(np.float32))
        hidden = np.tanh(scaled @ network.hidden + network.hidden_bias)
        own = sigmoid(offset + (scaled @ network.linear + network.bias + hidden @ network.output).astype(float))
        chance = NOISE + (1 - 2 * NOISE) * own * allowed
        value = -weights @ np.log(np.where(labels, chance, 1 - chance)) + penalties @ vector**2 / 2
        pull = (weights * (chance - labels) / (chance * (1 - chance)) * (chance - NOISE) * (1 - own)).astype(np.float32)
        inner = (1 - hidden**2) * network.output * pull[:, None]
        gradient = packed(pull @ scaled, pull.sum(), scaled.T @ inner, inner.sum(axis=0), pull @ hidden)
        return value, gradient + penalties * vector

    least = np.array([-np.inf if name in unbound else 0.0 for name in names])
    lower = packed(least, -np.inf, least[:, None], -np.inf, 0)
    random = np.random.default_rng(seed)
    start = packed(0, 0, random.normal(0, 0.15, (width, units)), np.linspace(-1.5, 1.5, units), 0.3)
    bounds = [(bound, np.inf) for bound in lower]
    options = {"maxiter": STEPS}
    fitted = unpacked(minimize(loss, np.maximum(start, lower), jac=True, bounds=bounds, options=options).x)
    linear, hidden = fitted.linear / spread, fitted.hidden / spread[:, None]
    parts = linear, fitted.bias - mean @ linear, hidden, fitted.hidden_bias - mean @ hidden, fitted.output
    return Network(*(np.asarray(part, np.float32) for part in parts))
