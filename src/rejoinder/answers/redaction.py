from rejoinder.answers.build.redaction import ReferenceRedaction  # noqa: F401  # MOVED
