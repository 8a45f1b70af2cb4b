import numpy as np
from model2vec import StaticModel
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tests.web import VOCABULARY, page


def test_a_model2vec_folder_supplies_the_vectors(web, start, tmp_path):
    """In this model "zorp" means tax, which only the vectors can tell the crawl."""
    words = ["[UNK]", "zorp", *VOCABULARY["tax"].split(), *VOCABULARY["cooking"].split()]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    vectors = np.array(
        [[word not in VOCABULARY["cooking"], word in VOCABULARY["cooking"]] for word in words], np.float32
    )
    StaticModel(vectors=vectors, tokenizer=tokenizer).save_pretrained(tmp_path / "vectors")
    web["http://a.test/1"], web["http://a.test/2"] = page("tax", 0), page("cooking", 0)
    run = start(topic="zorp", seeds=list(web), FOCUSED_EMBEDDINGS=tmp_path / "vectors").wait()
    assert run.urls == ["http://a.test/1"]
    assert "Cannot load the model2vec model" in start(FOCUSED_EMBEDDINGS=tmp_path, env={"HF_HUB_OFFLINE": "1"}).error
