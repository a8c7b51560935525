"""The OpenAPI schema is true, and its page needs no other host."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.browsing import chromium
from support.serving import copied, serving

pytestmark = pytest.mark.slow

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,ignored_auth"
)


def test_schemathesis_finds_nothing(small_shop, tmp_path):
    """FUZZ_EXAMPLES and FUZZ_SEED make a longer or a different run."""
    with serving(copied(small_shop, tmp_path), "token") as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run"]
        command += [f"{server.url}/openapi.json", "--header", "Authorization: Bearer token"]
        command += ["--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--mode", "all"]
        command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "5")]
        command += ["--seed", os.environ.get("FUZZ_SEED", "0"), "--suppress-health-check", "all"]
        command += [
            "--request-timeout",
            "120",
        ]  # A first request loads much, on a busy machine too.
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        print(done.stdout, done.stderr, server.log)
        assert done.returncode == 0


@pytest.mark.browser
def test_the_openapi_page_works_offline(empty):
    with serving(empty) as server, chromium() as browser:
        page, fetched = browser.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{server.url}/docs")
        operation = page.locator(".opblock", has_text="/v1/status")
        operation.click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/v1/status") as answer:
            operation.get_by_role("button", name="Execute").click()
        assert answer.value.json()["conversations"] == 0
        assert [url for url in fetched if not url.startswith((server.url, "data:"))] == []
