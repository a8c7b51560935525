"""The workspace's privacy rules, which bind all that is learned in it."""

from collections.abc import Iterable

import sqlalchemy as sa

from rejoinder.core.rules import Privacy
from rejoinder.core.template import Template
from rejoinder.store import curation


def privacy_in(connection: sa.Connection, templates: Iterable[Template] | None = None) -> Privacy:
    """Return the rules. Give the `templates` if they are at hand, since reading them is slow."""
    rules = curation.rules(connection)
    templates = curation.templates(connection) if templates is None else templates
    approved = (template.text for template in templates if template.state == "approved")
    return Privacy(rules.min_customers, rules.never_personal, tuple(approved))
