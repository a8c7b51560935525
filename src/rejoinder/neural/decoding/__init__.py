"""From a generator to drafts: one beam search, its logits processors, and the decoders."""
