from rejoinder.neural.models.seq2seq import Seq2BF  # noqa: F401  # MOVED
