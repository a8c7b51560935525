from rejoinder.formats.mail.threads import Team  # noqa: F401  # MOVED
