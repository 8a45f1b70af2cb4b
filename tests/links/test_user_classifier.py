"""A classifier that the user has saved with joblib."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import focused
from focused.base.arrays import sigmoid
from focused.links.model_files import load_model
from focused.links.model_names import NAIVE_BAYES, VARIANTS
from focused.links.records import ATTRIBUTE_COLUMNS, ATTRIBUTES
from tests.web import link, page

SEED = "http://a.test/"
X = np.random.default_rng(0).random((300, 4))
TABLE = pd.DataFrame(X, columns=ATTRIBUTE_COLUMNS)
IS_RELEVANT = X[:, 1] > 0.5


@pytest.fixture
def saved(tmp_path):
    def save(estimator):
        joblib.dump(estimator, tmp_path / "own.joblib")
        return str(tmp_path / "own.joblib")

    return save


@pytest.fixture
def site(web):
    web[SEED] = page("birds", 0, link("/a", "birds", "birds"), link("/b", "payroll", "tax"))
    web[f"{SEED}*"] = lambda visit: page("birds", visit.url)


@pytest.mark.parametrize(
    "fitted",
    [
        lambda: GaussianNB().fit(X, IS_RELEVANT.astype(int)),
        lambda: make_pipeline(StandardScaler(), LinearSVC()).fit(X, np.where(IS_RELEVANT, 1, -1)),
        lambda: RandomForestClassifier(10).fit(TABLE[list(ATTRIBUTE_COLUMNS[::-1])], IS_RELEVANT),
        lambda: LogisticRegression().fit(TABLE[["anchor_text_relevance"]], np.where(IS_RELEVANT, "yes", "no")),
        lambda: LogisticRegression().fit(X, np.where(IS_RELEVANT, "on topic", "off topic")),
        lambda: LogisticRegression().fit(pd.DataFrame(X, columns=ATTRIBUTES), IS_RELEVANT),
        lambda: make_pipeline(
            make_column_transformer((StandardScaler(), ["url_words"]), remainder="passthrough"), GaussianNB()
        ).fit(TABLE, IS_RELEVANT),
        lambda: clone(focused.load_model("gaussian-nb")).fit(TABLE, IS_RELEVANT),
    ],
)
def test_it_gets_its_own_columns_and_its_positive_class_is_found(saved, fitted):
    log_odds = load_model(saved(fitted())).own.log_odds_of(np.array([[0.9, 0.1, 0.9, 0.9], [0.1, 0.9, 0.1, 0.1]]))
    assert log_odds[0] < 0 < log_odds[1]


@pytest.mark.parametrize(
    ("fitted", "told"),
    [
        (GaussianNB, "fit it as a classifier before you save it"),
        (lambda: make_pipeline(StandardScaler(), GaussianNB()), "fit it as a classifier before you save it"),
        (lambda: LinearRegression().fit(X, IS_RELEVANT), "neither predict_proba nor decision_function"),
        (lambda: GaussianNB().fit(X[:, :3], IS_RELEVANT), "takes 3 unnamed columns"),
        (lambda: GaussianNB().fit(TABLE.assign(predicted=1), IS_RELEVANT), "needs the column 'predicted'"),
        (lambda: GaussianNB().fit(X, np.arange(300) % 3), "has the classes 0, 1, 2"),
        (lambda: GaussianNB().fit(X, np.where(IS_RELEVANT, "a", "b")), "has the classes a, b"),
        (lambda: GaussianNB().fit(X, np.ones(300, bool)), "has the classes true:"),
        (lambda: [1, 2], "neither a scikit-learn classifier nor"),
    ],
)
def test_what_does_not_fit_is_named(saved, fitted, told):
    with pytest.raises(focused.FocusedError, match=told):
        load_model(saved(fitted()))


def test_it_decides_the_dropping_unless_another_strategy_is_named(saved, site, web, crawl, start):
    contrary = LogisticRegression(C=100).fit(X, ~IS_RELEVANT)
    run = crawl(seeds=SEED, model=saved(contrary))
    assert web.fetched == [SEED, f"{SEED}b"]
    item = run.items[1]
    assert item["predicted"] == pytest.approx(
        contrary.predict_proba([list(item["attributes"].values())])[0, 1], abs=1e-4
    )
    assert "cannot use" in start(strategy="two-attribute").error
    assert f"{SEED}a" in crawl(model="nb").urls


def test_adaptive_starts_from_it(saved, site, web, crawl):
    run = crawl(seeds=SEED, model=saved(GaussianNB().fit(X, ~IS_RELEVANT)), strategy="adaptive", prune="false")
    predicted = {item["url"]: item["predicted"] for item in run.items}
    assert predicted[f"{SEED}a"] < 0.1 < 0.9 < predicted[f"{SEED}b"]


def test_a_pipeline_may_read_the_anchor_text(saved, site, web, crawl):
    table = TABLE.assign(anchor_text=["payroll", "birds"] * 150)
    words = make_column_transformer((TfidfVectorizer(), "anchor_text"))
    crawl(seeds=SEED, model=saved(make_pipeline(words, LogisticRegression()).fit(table, [True, False] * 150)))
    assert web.fetched == [SEED, f"{SEED}b"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_ours_load_as_scikit_learn_classifiers(variant):
    classifier, expected = focused.load_model(variant), sigmoid(load_model(variant).classifiers["paper"].log_odds(X))
    assert is_classifier(classifier)
    assert classifier.predict_proba(X)[:, 1] == pytest.approx(expected)
    assert classifier.score(TABLE[list(ATTRIBUTE_COLUMNS[::-1])], expected > 0.5) == 1
    assert hasattr(classifier, "class_prior_") == (variant in NAIVE_BAYES)
    if variant in NAIVE_BAYES:
        no, yes = (classifier.class_prior_ * classifier.conditional_probabilities(X).prod(axis=2)).T
        assert yes / (yes + no) == pytest.approx(expected)
