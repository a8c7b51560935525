"""Metrics, and faults for the log. Neither may hold a customer's words."""

import traceback

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rejoinder.core.errors import RejoinderError

_BUCKET_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.08, 0.25, 1, 5, 30)


class Metrics:
    """What /metrics reports. Every label takes a few fixed values."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "rejoinder_request_seconds",
            "Time taken to answer.",
            ["route", "status"],
            registry=registry,
            buckets=_BUCKET_SECONDS,
        )
        self.answers = Counter(
            "rejoinder_answers", "Answers, by their size.", ["suggestions"], registry=registry
        )
        self.feedback = Counter(
            "rejoinder_feedback", "Feedback recorded.", ["outcome"], registry=registry
        )
        self.jobs = Counter("rejoinder_jobs", "Jobs ended.", ["kind", "state"], registry=registry)
        self.model = Gauge(
            "rejoinder_model_version", "The version that answers, or 0.", registry=registry
        )


def without_text(error: BaseException) -> str:
    """Return a traceback without the exception's message, which may quote a customer."""
    return "".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)])


def described(error: Exception) -> str:
    """Return an error for the log: our own message, or else a traceback."""
    return str(error) if isinstance(error, RejoinderError) else without_text(error)


def disk_problem(error: OSError) -> str:
    return f"{error.strerror}. Check the server's disk and permissions."
