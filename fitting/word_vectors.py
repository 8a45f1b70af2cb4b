"""Make models/words.npz, the English word vectors, from a sentence encoder and WordNet. It takes about four minutes.

A word starts as what the encoder makes of it, alone and with its definition. Then all words are fitted together, so
that the words of each definition add up to what the encoder makes of that definition.
"""

import re
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from fitting.command import MODELS, parser_for, run
from fitting.manifest import record
from fitting.wordnet import nltk_reader
from focused.base.arrays import unit
from focused.text.encoders import DIMENSIONS, Encoder, save_vectors, splitter
from focused.text.model_hub import ModelSource, fetch
from focused.text.tokens import STOP_WORDS, words_of

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
COMMON_RANK = 1_000  # the teacher's vocabulary is in order of frequency; a word of this rank starts at half weight
LETTERS = 36  # it opens with single letters and digits, which say little
RIDGE = 4.0
STEPS = 12


def definitions(wordnet):
    found = {}
    for pos in "na":
        for word in sorted(wordnet.all_lemma_names(pos)):
            if word.isalpha() and len(word) > 2 and word not in found:
                gloss = wordnet.synsets(word, pos)[0].definition()
                found[word] = f"{word}: {' '.join(gloss.split(';')[0].split()[:24])}"
    return found


def fit(tokens, alone, defined, meanings):
    """Return the vocabulary and its vectors, given the teacher's vectors of the tokens and of the definitions."""
    alone, meanings = (unit(vectors - vectors.mean(axis=0)) for vectors in (alone, meanings))
    meaning_of = dict(zip(defined, meanings, strict=True))
    ranks = np.arange(len(tokens))
    weights = np.where(ranks < LETTERS, 0.05, ranks / (ranks + COMMON_RANK))
    common = unit(np.array([own + 0.5 * meaning_of.get(token, 0) for token, own in zip(tokens, alone, strict=True)]))
    rare = sorted(defined.keys() - set(tokens))
    vocabulary = tokens + rare
    axes = np.linalg.eigh(meanings.T @ meanings)[1][:, ::-1][:, :DIMENSIONS]
    start = (np.vstack([common * weights[:, None], [meaning_of[word] for word in rare]]) @ axes).astype(np.float32)

    split = splitter(vocabulary)
    rows = [[n for w in words_of(text.lower()) if w not in STOP_WORDS for n in split(w)] for text in defined.values()]
    numbers, ends = np.concatenate(rows).astype(int), np.cumsum([0, *map(len, rows)])
    uses = csr_matrix((np.ones(len(numbers), np.float32), numbers, ends), shape=(len(rows), len(vocabulary)))
    counts, targets, vectors = np.asarray(uses.sum(axis=0)).T, meanings @ axes, start.copy()
    for _ in range(STEPS):
        sums = uses @ vectors
        errors = targets - (unit(sums) * targets).sum(axis=1, keepdims=True) * unit(sums)
        slope = uses.T @ (errors * np.linalg.norm(sums, axis=1, keepdims=True)) - RIDGE * (vectors - start)
        vectors += 0.3 * slope / (counts + RIDGE)

    # Take out what all running text shares, so that texts on different subjects come out unrelated.
    lengths = np.linalg.norm(vectors, axis=1)
    informative = [len(token) > 2 and token.isalpha() and token not in STOP_WORDS for token in tokens]
    frequency = np.append(informative / (ranks + 50), np.zeros(len(rare)))
    return vocabulary, vectors - np.outer(lengths, frequency @ vectors / (frequency @ lengths))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("wordnet", type=Path, help="WordNet's files; fitting/wordnet.py says where to get them")
    parser.add_argument("--out", type=Path, default=MODELS, help="the folder to write to (default: models)")
    arguments = parser.parse_args()
    with nltk_reader(arguments.wordnet) as wordnet:
        defined = definitions(wordnet)
    teacher = Encoder(fetch(ModelSource(TEACHER, ["config.json", "tokenizer.json", "model.safetensors"])))
    numbers = teacher.tokenizer.get_vocab()
    tokens = [token for token in sorted(numbers, key=numbers.get) if re.fullmatch(r"(##)?[a-z0-9]+", token)]
    alone = np.array([teacher.encode_tokens([numbers[name] for name in ("[CLS]", token, "[SEP]")]) for token in tokens])
    meanings = np.array(list(map(teacher.encode, defined.values())))
    arguments.out.mkdir(parents=True, exist_ok=True)
    save_vectors(path := arguments.out / "words.npz", *fit(tokens, alone, defined, meanings))
    record(path, seed=None)


if __name__ == "__main__":
    run(main)
