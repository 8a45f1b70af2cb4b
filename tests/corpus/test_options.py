from datetime import date

import pytest

from focused import FocusedError
from focused.corpus.options import ExportOptions


@pytest.mark.parametrize(
    "typed",
    [
        "2024-03-15",
        "2024/3/15",
        "20240315",
        "15.03.2024",
        "3/15/2024",
        "15 March 2024",
        "mar 15th, 2024",
        " 2024-03-15T08:00Z",
    ],
)
def test_a_date_may_have_any_usual_spelling(typed):
    assert ExportOptions.parse({"since": typed}).since == date(2024, 3, 15)


def test_a_year_or_a_month_counts_whole():
    options = ExportOptions.parse({"since": "2023", "until": "February 2024"})
    assert (options.since, options.until) == (date(2023, 1, 1), date(2024, 2, 29))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"since": "03/04/2024"}, "could be 2024-03-04 or 2024-04-03"),
        ({"until": "1/2/24"}, "a year of four digits"),
        ({"since": "2024-13-01"}, "should be a date"),
        ({"since": "2024.13"}, "should be a date"),
        ({"until": 2024.10}, "should be text"),
        ({"since": "2025", "until": "2024"}, "swap the dates"),
        ({"min_relevance": "80"}, "less than or equal to 1"),
        ({"chunk_words": "0"}, "greater than 0"),
        ({"words": "5"}, "and no words"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(given, cause):
    with pytest.raises(FocusedError, match=cause):
        ExportOptions.parse(given)


@pytest.mark.parametrize("typed", ["2024.03", "2024.3", "03.2024", "2024. 03.", "2024/03", "2024-03", "3/2024"])
def test_a_year_and_a_month_in_figures_are_that_month(typed):
    options = ExportOptions.parse({"since": typed, "until": typed})
    assert (options.since, options.until) == (date(2024, 3, 1), date(2024, 3, 31))
