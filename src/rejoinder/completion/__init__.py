"""The next words, while an agent types.

They come from three sources, which `predicting` weighs against each other: the team's phrases
(`phrases`), the conversation's own words (`copying`), and the rest of a whole reply or template
(`completer`). `autocomplete` is the way in, and holds each completion to the lead's rules.
"""
