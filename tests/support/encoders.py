import torch
from transformers import AutoConfig, AutoModel, BertTokenizer

from rejoinder.text.tokens import words


def write_encoder(folder, texts, kind="bert"):
    """Save an encoder that knows the words of these texts, with seeded random weights."""
    known = sorted({word for text in texts for word in words(text)})
    tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *known]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(tokens),
        pad_token_id=1,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=40,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
