"""One contract for every link model, and the files they live in."""

import warnings
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from focused.base.arrays import sigmoid
from focused.base.errors import FocusedError
from focused.intelligence.models.files import INPUTS, load_model, save_model
from focused.intelligence.models.fitting import fit
from focused.intelligence.models.variants import VARIANTS
from focused.intelligence.strategies.base import Setting
from focused.intelligence.strategies.paper import Paper
from focused.representation.evidence import EVIDENCE

ALL = [*VARIANTS, "sklearn.ensemble.ExtraTreesClassifier"]


def examples(seed, count=1500):
    random = np.random.default_rng(seed)
    relevant = random.random(count) < 0.3
    return np.clip(random.normal(0.3 + 0.25 * relevant[:, None], 0.2, (count, 4)), 0, 1), relevant


def test_the_papers_inequality_on_a_worked_example():
    # Four relevant links and six irrelevant ones; each attribute is yes or no.
    yes = [[1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0]]
    no = [[0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 1, 0]]
    classifier = fit("bernoulli-nb", np.array(yes + no), np.arange(10) < 4)
    # With one added to each count, P(attribute | Yes) is 4/6 for all four, and P(attribute | No) is 2/8, 2/8, 4/8, 2/8.
    links = [[1, 1, 0, 0], [0, 0, 1, 1]]
    for_yes = [0.4 * (4 / 6) * (4 / 6) * (2 / 6) * (2 / 6), 0.4 * (2 / 6) * (2 / 6) * (4 / 6) * (4 / 6)]
    for_no = [0.6 * (2 / 8) * (2 / 8) * (4 / 8) * (6 / 8), 0.6 * (6 / 8) * (6 / 8) * (4 / 8) * (2 / 8)]
    assert np.exp(classifier.log_odds(np.array(links))) == pytest.approx(np.divide(for_yes, for_no))

    paper = Paper(Setting(model=replace(load_model("nb"), classifiers={"paper": classifier}), topic=None))
    evidence = np.zeros(2, EVIDENCE)
    evidence["attributes"] = links
    assert (paper.score(evidence) > paper.floor).tolist() == np.greater(for_yes, for_no).tolist() == [True, False]


def test_the_arrays_give_scikit_learns_own_answer():
    features, relevant = examples(0)
    expected = GaussianNB(var_smoothing=1e-3).fit(features, relevant).predict_proba(features)[:, 1]
    assert sigmoid(fit("gaussian-nb", features, relevant).log_odds(features)) == pytest.approx(expected)


@pytest.mark.parametrize("variant", ALL)
def test_a_model_ranks_is_calibrated_repeats_and_survives_its_file(variant, tmp_path):
    classifier = fit(variant, *examples(0))
    features, relevant = examples(1)
    log_odds = classifier.log_odds(features)
    assert roc_auc_score(relevant, log_odds) > 0.88
    assert sigmoid(log_odds).mean() == pytest.approx(0.3, abs=0.06)
    assert fit(variant, *examples(0)).log_odds(features) == pytest.approx(log_odds)
    assert np.isfinite(classifier.log_odds(np.array([[0.0] * 4, [50.0] * 4]))).all()
    assert classifier.log_odds(features[:0]).shape == (0,)
    shipped = load_model("svm")
    save_model(replace(shipped, classifiers={**shipped.classifiers, "paper": classifier}), tmp_path / "m.joblib")
    assert load_model(str(tmp_path / "m.joblib")).classifiers["paper"].log_odds(features) == pytest.approx(log_odds)


@pytest.mark.parametrize("name", [*VARIANTS, "nb", "svm"])
def test_shipped_models_are_plain_arrays_that_prefer_a_good_link(name):
    with warnings.catch_warnings(action="error"):
        model = load_model(name)
    assert "estimator" not in {classifier.form for classifier in model.classifiers.values()}
    bad, good = model.classifiers["paper"].log_odds(np.array([[0, 0, 0.5, 0], [1, 1, 0.8, 0.7]]))
    assert bad < 0 < good


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "damaged.*scrapy train"),
        (lambda path: joblib.dump(GaussianNB(), path), "not a model file.*scrapy train"),
        (lambda path: joblib.dump(joblib.load(path) | {"inputs": INPUTS | {"link": ["x"]}}, path), "input x.*train"),
        (lambda path: joblib.dump(joblib.load(path) | {"classifiers": {}}, path), "incomplete.*scrapy train"),
        (lambda path: joblib.dump(joblib.load(path) | {"format": 99}, path), "upgrade"),
    ],
)
def test_a_bad_file_gets_advice(tmp_path, spoil, told):
    save_model(load_model("svm"), path := tmp_path / "m.joblib")
    spoil(path)
    with pytest.raises(FocusedError, match=told):
        load_model(str(path))
