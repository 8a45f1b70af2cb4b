"""Puts the top-level models/ inside the package. scrapyd-deploy builds its egg from this file."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["focused", "focused.*"]), "focused.models"],
    package_dir={"focused.models": "models"},
    package_data={
        "focused.models": ["*.joblib", "*.npz", "*.npz.zst", "README.md", "manifest.json", "WORDNET-LICENSE.txt"],
        "focused": ["py.typed", "output/templates/*", "distributed/*.lua"],
    },
)
