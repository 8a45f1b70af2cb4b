import pytest

from focused.relevance.labels import Label
from focused.store.migration import converted
from focused.text.encoders import MULTILINGUAL


@pytest.mark.parametrize(
    ("job", "language", "encoder"),
    [
        ({"language": "eng", "embeddings": "", "encoder": ""}, "en", "static"),
        ({"language": "en", "embeddings": ""}, "en", "static"),
        ({"language": "deu", "embeddings": ""}, "de", MULTILINGUAL),
        ({"language": "en", "embeddings": "my/model"}, "en", "my/model"),
    ],
)
def test_an_earlier_job_gets_todays_names_and_its_marks_become_labels(job, language, encoder):
    changed, labels = converted({"job": job, "marks": {"http://a.test/": False}})
    assert [changed["job"][name] for name in ("language", "encoder", "languages")] == [language, encoder, ["any"]]
    assert (labels, changed["marks"]) == ({"http://a.test/": Label(False)}, None)
