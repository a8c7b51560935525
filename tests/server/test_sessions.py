"""Signing out, and the limit on wrong tokens."""

import pytest
from fastapi.testclient import TestClient
from support.helpers import on_both
from support.serving import database_of

from rejoinder.server.access import MAX_ATTEMPTS, WINDOW_SECONDS, Attempts
from rejoinder.server.app import create_app
from rejoinder.server.service import Service
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.tokens import key_of

FIRST = "the-first-lead's-token"


def started(workspace, token=FIRST):
    (served := ServedWorkspace.of(workspace)).create()
    return TestClient(create_app(Service(served, token)), follow_redirects=False)


def sign_in(client, token):
    answer = client.post("/sign-in", data={"token": token})
    client.cookies.clear()
    return answer.cookies["rejoinder"]


def status(client, cookie, method="GET", path="/v1/me"):
    return client.request(method, path, headers={"Cookie": f"rejoinder={cookie}"}).status_code


def by_form(client, token, **headers):
    return client.post("/sign-in", data={"token": token}, headers=headers)


def by_bearer(client, token, **headers):
    return client.get("/v1/me", headers={"Authorization": f"Bearer {token}", **headers})


@on_both
@pytest.mark.parametrize("is_stored", [True, False])
def test_signing_out_ends_one_cookie_for_good(empty, is_stored):
    token = empty.tokens.add("Ana").token if is_stored else FIRST
    client = started(empty)
    ended, kept = sign_in(client, token), sign_in(client, token)
    for _ in range(2):
        assert status(client, ended, "POST", "/sign-out") == 303
    for server in client, started(empty):
        assert (status(server, ended), status(server, kept)) == (401, 200)


def test_revoking_or_replacing_a_token_ends_all_its_cookies(empty):
    token, client = empty.tokens.add("Ana").token, started(empty)
    cookies = [sign_in(client, given) for given in (token, token, FIRST)]
    empty.tokens.revoke("Ana")
    empty.tokens.add("Ana")
    assert [status(client, cookie) for cookie in cookies] == [401, 401, 200]
    assert status(started(empty, "another-first-token"), cookies[2]) == 401


def test_only_an_unaltered_cookie_in_its_time_gets_in(empty):
    client = started(empty)
    cookie = sign_in(client, FIRST)
    altered = [f"{cookie[:i]}{int(c == '0')}{cookie[i + 1 :]}" for i, c in enumerate(cookie)]
    expired = ServedWorkspace.of(empty).sessions().begin(FIRST, seconds=-1)
    for wrong in [*altered[::7], cookie.upper(), expired, key_of(FIRST), "|||", r'"\351|\351"']:
        assert status(client, wrong) == 401
    assert by_bearer(client, cookie).status_code == 401
    assert status(client, cookie) == 200


def test_signing_in_needs_no_write(empty):
    client = started(empty)
    with database_of(empty).writing():
        assert status(client, sign_in(client, FIRST)) == 200


@pytest.mark.parametrize("attempt", [by_form, by_bearer])
def test_guessing_is_limited_and_locks_no_holder_out(empty, attempt):
    token, client = empty.tokens.add("Ana").token, started(empty)
    cookie = sign_in(client, token)
    answers = [
        attempt(client, f"guess-{n}", **{"X-Forwarded-For": f"192.0.2.{n}"})
        for n in range(MAX_ATTEMPTS + 2)
    ]
    assert [answer.status_code for answer in answers] == [401] * MAX_ATTEMPTS + [429] * 2
    assert 0 < int(answers[-1].headers["retry-after"]) <= WINDOW_SECONDS
    assert status(client, cookie) == status(client, sign_in(client, FIRST)) == 200
    assert by_bearer(client, token).status_code == by_bearer(client, FIRST).status_code == 200


def test_past_the_limit_a_right_guess_of_a_short_token_looks_like_a_wrong_one(empty):
    client = started(empty, "sesame")
    cookie = sign_in(client, "sesame")
    for _ in range(2 * MAX_ATTEMPTS):
        assert by_bearer(client, "revoked").status_code == 401
    for n in range(MAX_ATTEMPTS - 1):
        assert by_bearer(client, "sesame").status_code == 200
        by_form(client, f"guess-{n}")
    assert by_form(client, "sesame").status_code == by_bearer(client, "sesame").status_code == 429
    assert status(client, cookie) == 200


def test_failures_count_for_one_address_and_one_window():
    now = 0
    attempts = Attempts(lambda: now)
    for now in range(MAX_ATTEMPTS):
        attempts.fail("one", now)
    assert attempts.seconds_to_wait("one") == WINDOW_SECONDS - now
    assert attempts.seconds_to_wait("other") == 0
    now = WINDOW_SECONDS
    assert attempts.seconds_to_wait("one") == 0
    attempts.fail("one", now)
    assert attempts.seconds_to_wait("one") == 1
