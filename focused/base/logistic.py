"""Logistic regression towards a prior, for learning during a crawl.

scikit-learn's takes no offset, prior mean or soft targets, and importing it costs as much as 200 pages.
"""

import numpy as np

from focused.base.arrays import Floats, sigmoid


def fit_correction(features: Floats, targets: Floats, offset: Floats, precision: float, steps: int = 4) -> Floats:
    """Return the weights that best correct the log-odds `offset`, under a Gaussian prior around zero."""
    weights = np.zeros(features.shape[1])
    ridge = precision * np.eye(len(weights))
    for _ in range(steps):
        predicted = sigmoid(offset + features @ weights)
        curvature = (features.T * np.maximum(predicted * (1 - predicted), 0.05)) @ features
        weights += np.linalg.solve(curvature + ridge, features.T @ (targets - predicted) - precision * weights)
    return weights
