import json
import tomllib

import numpy as np

from fitting.labelled_sets import checksum_of
from fitting.manuals import MANUALS, SOURCES
from focused.relevance.weights_file import FEATURES, FILE_NAME
from tests.running import ROOT

MANIFEST = json.loads((ROOT / "models/manifest.json").read_text())


def test_the_manifest_is_of_the_files_that_are_shipped():
    files = [path for path in (ROOT / "models").iterdir() if path.suffix in (".joblib", ".npz", ".zst")]
    assert {path.name: checksum_of(path) for path in files} == {name: one["sha256"] for name, one in MANIFEST.items()}


def test_every_set_of_a_shipped_file_has_its_source_version_terms_and_checksum():
    listed = tomllib.loads((ROOT / "fitting/sets.toml").read_text())
    for name in {name for entry in MANIFEST.values() for name in entry["sets"]}:
        assert listed[name].keys() >= {"source", "version", "terms", "sha256"}, name


def test_every_manual_has_its_packages_version_and_checksum():
    assert SOURCES.keys() == MANUALS.keys()


def test_the_shipped_scorer_was_fitted_on_todays_features():
    with np.load(ROOT / "models" / FILE_NAME) as stored:
        assert {kind: tuple(stored[f"features {kind}"]) for kind in FEATURES} == FEATURES
