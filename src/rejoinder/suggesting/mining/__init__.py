"""Mining a short library of templates from a history, after Lu et al. 2017."""

from rejoinder.suggesting.mining.library import mine, mine_own
from rejoinder.suggesting.mining.matching import covering_macros
from rejoinder.suggesting.mining.tally import usage

__all__ = ["covering_macros", "mine", "mine_own", "usage"]
