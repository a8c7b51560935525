"""Two real servers that share one PostgreSQL database and one folder."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from filelock import FileLock
from support.helpers import chat
from support.postgres import query
from support.serving import copied, eventually, serving

from rejoinder import Workspace

pytestmark = pytest.mark.slow

QUESTION, TOKEN = chat("My parcel has not arrived"), "first lead's token"


@pytest.fixture(scope="module")
def url(cluster):
    return cluster.fresh(over_tcp=True)


@pytest.fixture(scope="module")
def workspace(small_shop, url, tmp_path_factory):
    (original := copied(small_shop, tmp_path_factory.mktemp("replicas"))).copy_database(url)
    return Workspace(original.path, database=url)


@pytest.fixture(scope="module")
def replicas(workspace, url):
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("REJOINDER_DATABASE_URL", url)
        with serving(workspace, TOKEN) as one, serving(workspace, TOKEN) as other:
            environment.undo()
            yield one, other


def suggested(replica):
    answer = replica.client.post("/v1/suggest?always=true", json=QUESTION).raise_for_status()
    return [suggestion["id"] for suggestion in answer.json()["suggestions"]]


def block_best(replica, other):
    best = suggested(replica)[0]
    eventually(lambda: best in suggested(other))
    replica.client.patch(f"/v1/templates/{best}", json={"state": "blocked"}).raise_for_status()
    assert best not in suggested(replica)
    eventually(lambda: best not in suggested(other))


def ended(replica, started):
    url = f"/v1/jobs/{started.json()['id']}"
    return eventually(
        lambda: (j := replica.client.get(url).json())["state"] != "running" and j, 600
    )


def test_curation_on_one_shows_on_the_other(replicas):
    block_best(*replicas)
    block_best(*reversed(replicas))


def test_a_token_from_one_is_known_to_the_other_until_revoked(replicas):
    one, other = (replica.client for replica in replicas)
    token = one.post("/v1/tokens", json={"name": "Tom Bell"}).json()["token"]
    own = {"Authorization": f"Bearer {token}"}
    assert one.get("/v1/me", headers=own).status_code == 200
    eventually(lambda: other.get("/v1/me", headers=own).status_code == 200)
    one.delete("/v1/tokens/Tom Bell").raise_for_status()
    assert one.get("/v1/me", headers=own).status_code == 401
    eventually(lambda: other.get("/v1/me", headers=own).status_code == 401)


def signed_in(replica):
    answer = httpx.post(f"{replica.url}/sign-in", data={"token": TOKEN}, trust_env=False)
    return answer.headers["set-cookie"].partition(";")[0]


def send(replica, cookie, method="GET", path="/v1/me"):
    options = {"headers": {"Cookie": cookie}, "timeout": 120, "trust_env": False}
    return httpx.request(method, replica.url + path, **options).status_code


def test_signing_out_on_one_ends_the_cookie_on_both(replicas):
    one, other = replicas
    ended, kept = signed_in(one), signed_in(one)
    assert send(other, ended) == 200
    send(one, ended, "POST", "/sign-out")
    assert send(one, ended) == 401
    eventually(lambda: send(other, ended) == 401)
    assert send(one, kept) == send(other, kept) == 200


def test_a_model_trained_on_one_is_taken_up_by_both(replicas):
    started = replicas[0].client.post("/v1/train", json={"minutes": 0.01, "force": True})
    assert ended(replicas[0], started)["result"]["version"] == "0002"
    eventually(lambda: all(r.client.get("/v1/status").json()["model"] == "0002" for r in replicas))
    assert suggested(replicas[0]) == suggested(replicas[1]) != []


def test_one_job_runs_at_a_time(replicas, workspace):
    with FileLock(workspace.path / "job.lock"):
        job = ended(replicas[1], replicas[1].client.post("/v1/train"))
    assert (job["state"], "Another replica" in job["message"]) == ("failed", True)


def test_a_crash_of_the_database_loses_no_acknowledged_write(replicas, cluster, url):
    cluster.set("fsync", "on")
    answers, is_over = [], threading.Event()

    def give_feedback(sender):
        for number in itertools.takewhile(lambda _: not is_over.wait(0.03), itertools.count()):
            record = QUESTION | {"outcome": "shown", "agent": f"{sender} {number}"}
            answer = replicas[sender % 2].client.post("/v1/feedback", json=record)
            answers.append((sender, record["agent"], answer.status_code))

    def await_from_each(status):
        start = len(answers)
        eventually(lambda: len({s for s, _, own in answers[start:] if own == status}) == 4)

    def readiness():
        return {replica.client.get("/readyz").status_code for replica in replicas}

    before = [suggested(replica) for replica in replicas]
    with ThreadPoolExecutor(4) as threads:
        sending = threads.map(give_feedback, range(4))
        try:
            eventually(lambda: len(answers) >= 20)
            cluster.crash()
            try:
                await_from_each(503)
                eventually(lambda: readiness() == {503})
                assert [suggested(replica) for replica in replicas] == before
                cookie = signed_in(replicas[0])
                assert send(replicas[1], cookie) == 200
                send(replicas[0], cookie, "POST", "/sign-out")
                assert send(replicas[0], cookie) == 401
            finally:
                cluster.start()
            await_from_each(200)
        finally:
            is_over.set()
        list(sending)
    cluster.set("fsync", "off")
    assert {status for _, _, status in answers} == {200, 503}
    stored = [agent for (agent,) in query(url, "SELECT agent FROM feedback")]
    assert {agent for _, agent, status in answers if status == 200} <= {*stored}
    assert len(stored) == len({*stored})
    eventually(lambda: readiness() == {200})
    eventually(lambda: send(replicas[1], cookie) == 401)
    block_best(*replicas)
    assert all("answers again" in replica.log for replica in replicas)
    log = "".join(replica.log for replica in replicas)
    assert not any(bad in log for bad in ("ses@me", "ses%40me", "Traceback")), log
