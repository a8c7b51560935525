"""Parts that are of use to more than one architecture."""
