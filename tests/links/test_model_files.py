"""One contract for every link model, and the files they live in."""

import pickle
import warnings
import zlib
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from focused.base.arrays import sigmoid
from focused.base.errors import FocusedError
from focused.links import unpickling
from focused.links.model_files import INPUTS, load_model, save_model
from focused.links.model_names import VARIANTS
from focused.links.records import LINK_RECORD
from focused.links.strategies.base import StrategyContext
from focused.links.strategies.paper import Paper
from focused.training.fit_links import fit
from tests.probes import Probe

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

    paper = Paper(StrategyContext(model=replace(load_model("nb"), classifiers={"paper": classifier}), topic=None))
    link_features = np.zeros(2, LINK_RECORD)
    link_features["attributes"] = links
    assert (paper.score(link_features) > paper.floor).tolist() == np.greater(for_yes, for_no).tolist() == [True, False]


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
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "damaged.*focused train"),
        (lambda path: joblib.dump(GaussianNB(), path), "fit it as a classifier"),
        (lambda path: joblib.dump(joblib.load(path) | {"inputs": INPUTS | {"link": ["x"]}}, path), "input x.*train"),
        (lambda path: joblib.dump(joblib.load(path) | {"classifiers": {}}, path), "incomplete.*focused train"),
        (lambda path: joblib.dump(joblib.load(path) | {"format": 99}, path), "upgrade"),
    ],
)
def test_a_bad_file_gets_advice(tmp_path, spoil, told):
    save_model(load_model("svm"), path := tmp_path / "m.joblib")
    spoil(path)
    with pytest.raises(FocusedError, match=told):
        load_model(str(path))


def reloaded(value, path, **how):
    joblib.dump(value, path, **how)
    with path.open("rb") as file:
        return unpickling.load_untrusted(file)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_every_classifier_of_scikit_learn_loads_untrusted_and_says_the_same(tmp_path):
    features, relevant = examples(0, 60)
    estimators = [
        make_pipeline(StandardScaler(), SelectKBest(k=2), SVC()),
        GridSearchCV(SVC(), {"C": [1, 2], "kernel": ["rbf"]}, scoring="f1", cv=2),
    ]
    for name, kind in all_estimators("classifier"):
        if name in ("StackingClassifier", "VotingClassifier"):
            estimators.append(kind([("bayes", GaussianNB())]))
        elif name not in ("ClassifierChain", "MultiOutputClassifier"):  # they take several labels a row
            estimators.append(kind(GaussianNB()) if "estimator" in kind._get_param_names() else kind())
    for estimator in estimators:
        labels = relevant.astype(int) if "SelfTraining" in repr(estimator) else np.where(relevant, "yes", "no")
        expected = estimator.fit(features, labels).predict(features)
        assert reloaded(estimator, tmp_path / "m").predict(features).tolist() == expected.tolist(), estimator


@pytest.mark.parametrize("compress", [0, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_arrays_of_every_layout_load_untrusted(tmp_path, compress):
    table = np.arange(6.0).reshape(2, 3)
    arrays = [table, table.T, table.astype(">i2"), np.array(2.5), np.zeros((0, 2)), np.array([["a", None]], object).T]
    for loaded, array in zip(reloaded(arrays, tmp_path / "m", compress=compress), arrays, strict=True):
        assert (loaded.shape, loaded.tolist()) == (array.shape, array.tolist())


def misdirected():
    stack = StackingClassifier([])
    stack.stack_method_ = ["tofile"]
    return stack


@pytest.mark.parametrize("compress", [0, 3])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda probe: probe,
        lambda probe: np.array([probe], object),  # joblib writes this as a pickle inside the pickle
        lambda probe: make_pipeline(FunctionTransformer(kw_args={"x": probe})),
        lambda probe: FunctionTransformer(np.load),
        lambda probe: CountVectorizer(input="filename"),
        lambda probe: make_pipeline(SVC(), memory="folder"),
        lambda probe: misdirected(),
    ],
)
def test_a_file_that_could_run_code_is_refused(tmp_path, wrap, compress):
    joblib.dump({"note": wrap(Probe(tmp_path / "ran"))}, tmp_path / "m", compress=compress)
    with pytest.raises(FocusedError, match="FOCUSED_TRUST_MODEL"):
        load_model(str(tmp_path / "m"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "data",
    [
        b"csklearn.svm._classes\nnp.load\n.",
        b"csklearn.svm._classes\nnp\n.",
        b"csklearn.svm.tests.test_svm\nsvm\n.",
        b"csklearn.svm._classes\nSVC\nN(dVpredict\nNs\x86b.",  # sets an attribute of the class
    ],
)
def test_scikit_learns_modules_lead_to_nothing_else(tmp_path, data):
    (tmp_path / "m").write_bytes(data)
    with pytest.raises(FocusedError, match="could run code"):
        load_model(str(tmp_path / "m"))


def test_a_trusted_file_may_hold_anything(tmp_path, monkeypatch):
    save_model(load_model("svm"), path := tmp_path / "m.joblib")
    joblib.dump(joblib.load(path) | {"more": Probe(tmp_path / "ran")}, path)
    assert load_model(str(path), is_trusted=True).variant == "linear-svm"
    (tmp_path / "ran").unlink()
    monkeypatch.setenv("FOCUSED_TRUST_MODEL", "true")
    load_model(str(path))
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "data",
    [
        pickle.BINBYTES8 + (2**31).to_bytes(8, "little"),
        pickle.BYTEARRAY8 + (2**40).to_bytes(8, "little"),
        pickle.FRAME + (2**31).to_bytes(8, "little"),
        (pickle.NONE + pickle.POP) * 5_000,
    ],
    ids=["bytes", "bytearray", "frame", "instructions"],
)
def test_a_small_file_that_unpacks_past_the_limits_is_refused(tmp_path, monkeypatch, data):
    monkeypatch.setattr(unpickling, "MAX_MODEL_STEPS", 9_000)
    (tmp_path / "m").write_bytes(zlib.compress(data))
    with pytest.raises(FocusedError, match="too large: the limit is"):
        load_model(str(tmp_path / "m"))
