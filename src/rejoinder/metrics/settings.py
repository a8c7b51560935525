"""The choices that change a score. Each shows in the signature of the metrics that it changes."""

from dataclasses import dataclass

from rejoinder.core.errors import InputError

TOKENIZERS = ("spaces", "words", "none", "13a", "intl", "zh", "char")
SMOOTHINGS = ("epsilon", "exp", "floor", "add-k", "none")
ALIGNMENTS = ("chunks", "nltk")


@dataclass(frozen=True)
class Settings:
    """With the defaults, BLEU and ROUGE-L are nlg-eval's."""

    tokenizer: str = "spaces"
    lowercase: bool = False
    smoothing: str = "epsilon"  # of a single reply's BLEU
    rouge_beta: float = 1.2  # how much more ROUGE-L weighs recall than precision
    stemmer: str = "english"  # METEOR's
    alignment: str = "chunks"  # METEOR's

    def __post_init__(self) -> None:
        import Stemmer

        for setting, known in (
            ("tokenizer", TOKENIZERS),
            ("smoothing", SMOOTHINGS),
            ("stemmer", Stemmer.algorithms()),
            ("alignment", ALIGNMENTS),
        ):
            if (name := getattr(self, setting)) not in known:
                raise InputError(f"There is no {setting} {name!r}. Use one of {', '.join(known)}.")
        if not 0 <= self.rouge_beta <= 1000:
            raise InputError(f"ROUGE's beta is {self.rouge_beta}. Give one from 0 to 1000.")
