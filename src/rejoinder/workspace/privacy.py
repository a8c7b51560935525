"""The workspace's privacy rules, which bind all that is learned in it."""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from rejoinder.core.options import TrainingOptions
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy
from rejoinder.core.template import Template
from rejoinder.store import curation
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.rules import RuleBook


def privacy_in(connection: sa.Connection, templates: Iterable[Template] | None = None) -> Privacy:
    """Return the rules. Give the `templates` if they are at hand, since reading them is slow."""
    rules = curation.rules(connection)
    templates = curation.templates(connection) if templates is None else templates
    approved = (template.text for template in templates if template.state == "approved")
    return Privacy(rules.min_customers, rules.never_personal, tuple(approved))


def under_rules(
    folder: Folder, options: TrainingOptions, min_customers: int | None = None
) -> TrainingOptions:
    """Give options the workspace's privacy rules. A `min_customers` takes the rule's place."""
    privacy = Privacy()
    if folder.exists:  # If not, the work says so once it has checked its own arguments.
        with folder.database().reading() as connection:
            privacy = privacy_in(connection)
    if min_customers is not None:
        privacy = replace(privacy, min_customers=min_customers)
    return replace(options, **vars(privacy))


def keep_min_customers(folder: Folder, given: int | None) -> None:
    """Make a training's `min_customers` the rule. One below the default serves only once."""
    rules = RuleBook(folder)
    if given and given >= MIN_CUSTOMERS and given != rules.show().min_customers:
        rules.set(min_customers=given)
