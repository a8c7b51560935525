"""A tiny ONNX sentence encoder that needs no download."""

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

SYNONYMS = {"urn": "kettle", "chalk": "limescale", "crumbles": "flakes", "pale": "white"}


def message(*fields):
    """Return a protocol buffer of (number, value) pairs, which spares depending on `onnx`."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(field(*pair) for pair in fields)


def write_lookup(folder, known, seed=0):
    """Save an ONNX encoder that gives each known word a random vector, and its synonym the same."""
    vocabulary = {word: i for i, word in enumerate(["[UNK]", *sorted({*known, *SYNONYMS})])}
    table = np.random.default_rng(seed).normal(size=(len(vocabulary), 128)).astype("<f4")
    table[0] /= 100
    for synonym, word in SYNONYMS.items():
        table[vocabulary[synonym]] = table[vocabulary.get(word, 0)]

    def tensor(name, kind):
        return message((1, name), (2, message((1, message((1, kind))))))

    floats, integers = 1, 7
    graph = message(
        (1, message((1, "table"), (1, "input_ids"), (2, "vectors"), (4, "Gather"))),
        (2, "lookup"),
        (
            5,
            message(
                *((1, n) for n in table.shape), (2, floats), (8, "table"), (9, table.tobytes())
            ),
        ),
        (11, tensor("input_ids", integers)),
        (12, tensor("vectors", floats)),
    )
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
