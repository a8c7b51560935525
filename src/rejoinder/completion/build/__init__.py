"""Learning the phrase model. Nothing that answers imports this."""
