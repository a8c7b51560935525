from datetime import date, timedelta

import numpy as np
import pytest

from rejoinder.evaluation.trends import Timeline

START, DAYS = date(2026, 1, 1), 84


def timeline(days, customers=None):
    times = [(START + timedelta(int(day))).isoformat() for day in days]
    return Timeline.of(times, customers or [*map(str, range(len(days)))])


def on_days(days, problem):
    """Return a timeline of ten other tickets a day, and the problem's tickets in it."""
    return [*np.arange(DAYS).repeat(10), *days], [10 * DAYS + i for i in range(problem)]


def test_an_incident_is_a_surge_and_a_rise():
    days, problem = on_days([5, 30, 50, 70, *[DAYS - 1] * 12], 16)
    found = timeline(days)
    ((position, surge),) = found.surges([[*range(0, 840, 20)], problem]).items()
    assert (position, surge.days, surge.customers) == (1, 2, 12)
    assert surge.expected < 1
    trend = found.trend(problem, 15)
    assert (trend.days, trend.end, trend.direction) == (7, "2026-03-25", "rising")
    assert (len(trend.counts), sum(trend.counts), trend.lately) == (12, 16, 13)


def test_a_problem_that_has_gone_is_falling():
    days, problem = on_days(range(60), 60)
    assert timeline(days).trend(problem, 15).direction == "falling"
    assert timeline(days).surges([problem]) == {}


def test_neither_chance_nor_a_growing_team_makes_anything_rise():
    rng, alarms = np.random.default_rng(0), 0
    days = np.sort(DAYS * rng.random(1500) ** 0.25)  # The last week has a third of all.
    found = timeline(days)
    for _ in range(20):
        labels = rng.zipf(1.3, len(days)) % 100
        problems = [np.flatnonzero(labels == label).tolist() for label in range(100)]
        alarms += bool(found.surges(problems))
        alarms += any(found.trend(own, 15).direction != "steady" for own in problems[1:16])
    assert alarms <= 1


def test_one_customer_who_writes_often_is_no_surge():
    days, problem = on_days([DAYS - 1] * 20, 20)
    assert timeline(days).surges([problem])
    assert not timeline(days, [*map(str, range(840)), *["one"] * 20]).surges([problem])


def test_a_wrong_clock_does_not_move_the_present():
    days, problem = on_days([9000], 1)
    trend = timeline(days).trend(problem, 15)
    assert (trend.end, sum(trend.counts)) == ("2026-03-25", 0)


def test_a_slow_history_has_longer_periods():
    assert timeline(range(0, 2000, 3)).trend([0], 1).days == 91


@pytest.mark.parametrize("times", [[None] * 4, [None, None, None, "2026-01-01T10:00:00Z"]])
def test_without_times_there_is_no_timeline(times):
    assert Timeline.of(times, [*"abcd"]) is None


def test_tickets_of_one_day_have_no_trend():
    found = timeline([0] * 50)
    assert (found.trend([0, 1], 1), found.surges([[*range(20)]])) == (None, {})
