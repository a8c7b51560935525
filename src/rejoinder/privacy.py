"""What a lead has said about whose details are whose."""

from dataclasses import dataclass

MIN_CUSTOMERS = 3


@dataclass(frozen=True)
class Privacy:
    min_customers: int = MIN_CUSTOMERS  # who must have been sent a wording before it is suggested
    never_personal: tuple[str, ...] = ()  # terms and domains
    approved: tuple[str, ...] = ()  # the texts of approved templates, whose details are the team's


DEFAULT_PRIVACY = Privacy()
