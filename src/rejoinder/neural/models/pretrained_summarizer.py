"""A published encoder and decoder, such as BART or T5, as a summariser. It is used as it is.

Lewis et al. 2020, "BART"; Raffel et al. 2020, "Exploring the Limits of Transfer Learning...".
"""

import torch

from rejoinder.neural import hub
from rejoinder.text.tokens import clip

FAMILY = "bart", "pegasus", "t5"
_T5_TASK = "summarize: "
_MAX_SOURCE_TOKENS, _MAX_TOKENS = 1024, 120
_MAX_CHARACTERS_A_TOKEN = 32


class PretrainedSummarizer:
    def __init__(self, name: str) -> None:
        loader = "AutoModelForSeq2SeqLM"
        self._model, self._pieces = hub.fetch(name, "summariser", loader, FAMILY, flag="--model")
        self._pieces.no_padding()
        self._pieces.no_truncation()
        self._pieces.encode_special_tokens = True  # A customer's "</s>" is only text.
        config, writing = self._model.config, self._model.generation_config
        self._task = _T5_TASK if config.model_type == "t5" else ""
        positions = getattr(config, "max_position_embeddings", _MAX_SOURCE_TOKENS)
        self._room = min(positions, _MAX_SOURCE_TOKENS)
        # A model of news insists on a length that a short conversation cannot fill.
        writing.min_length, writing.max_length = 0, min(positions, _MAX_TOKENS)
        writing.do_sample, writing.num_beams, writing.no_repeat_ngram_size = False, 4, 3

    @torch.no_grad()
    def summarize(self, source: str) -> str:
        """A source that is too long loses its middle."""
        text = self._task + clip(source, self._room * _MAX_CHARACTERS_A_TOKEN)
        tokens, half = list(self._pieces.encode(text).ids), self._room // 2
        del tokens[half : half + max(0, len(tokens) - self._room)]
        read = torch.tensor([tokens])
        written = self._model.generate(read, attention_mask=torch.ones_like(read))
        return str(self._pieces.decode(written[0].tolist())).strip()
