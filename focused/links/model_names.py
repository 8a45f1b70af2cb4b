"""The names of the link models."""

NAIVE_BAYES = ("gaussian-nb", "bernoulli-nb", "binned-nb", "kde-nb")
SVM = ("linear-svm", "poly-svm", "rbf-svm")
VARIANTS = (*NAIVE_BAYES, *SVM, "logistic")

# The best of each family for the adaptive strategy in docs/study.md, over both starts; and the best of the two.
ALIASES = {"nb": "kde-nb", "svm": "linear-svm"}
DEFAULT = "nb"
