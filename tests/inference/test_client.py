"""What reaches a server, and how often. Every request here goes to loopback."""

import threading
import time

import pytest
from chat_server import chat_server
from hypothesis import given
from hypothesis import strategies as st

from workbench import WorkbenchError
from workbench.inference.servers import client
from workbench.inference.servers.backend import token_client
from workbench.inference.servers.chat import chat_client
from workbench.inference.servers.concurrently import concurrently
from workbench.study.settings import ServerSettings

BOTH = pytest.mark.parametrize("connect", [chat_client, token_client])
AT_ONCE = {"Retry-After-Ms": "1"}


@pytest.fixture(autouse=True)
def openai_variables(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    headers = "X-Team: private-team\nUser-Agent: private-agent\nAccept: private-accept"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)
    monkeypatch.delenv("WORKBENCH_SERVER_KEY", raising=False)


def ask(connect, url, **settings):
    with connect(url, ServerSettings(**settings)) as asking:
        return asking.ask("/path", {"prompt": "x"})


@BOTH
@pytest.mark.parametrize("key", [None, "own"])
def test_another_server_gets_its_own_key_and_nothing_of_openais(connect, key, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SERVER_KEY", key or "")
    replies = iter([(503, {}, AT_ONCE), {"done": True}])
    with chat_server(lambda body: next(replies)) as server:
        assert ask(connect, server.url) == {"done": True}
    assert len(server.headers) == 2 and "private" not in str(server.headers)
    assert server.keys == {key and f"Bearer {key}"}


def test_openai_gets_its_variables_and_a_redirect_takes_them_nowhere(monkeypatch):
    monkeypatch.setattr(client, "is_openai", lambda address: True)
    with (
        chat_server(lambda body: {}) as other,
        chat_server(lambda body: (307, {}, {"Location": f"{other.url}/v1?sig=1"})) as server,
        pytest.raises(WorkbenchError, match=f"points to {other.url}/v1. "),
    ):
        ask(chat_client, server.url)
    assert (server.keys, other.headers) == ({"Bearer private-API_KEY"}, [])
    assert {"private-ORG_ID", "private-team"} <= set(server.headers[0].values())


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://API.OpenAI.com:443", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com:8443", False),
        ("https://api.openai.com.example.test", False),
        ("https://api.openai.com@example.test", False),
        ("https://example.test/api.openai.com", False),
        ("https://example.test#.api.openai.com", False),
        ("https://my-api.openai.com", False),
        ("https://api-openai.com", False),
        ("https://lab.openai.azure.com", False),
    ],
)
def test_which_addresses_are_openais(url, is_openai):
    assert client.is_openai(client.server_address(url)) == is_openai


@given(st.text("apieon.@/:#\\-", max_size=8))
def test_no_text_between_openais_host_and_anothers_makes_it_openais(between):
    try:
        address = client.server_address(f"https://api.openai.com{between}.example.test")
    except WorkbenchError:
        return
    assert client.is_openai(address) == (address.host == "api.openai.com")


@BOTH
def test_a_request_that_timed_out_is_not_sent_again(connect):
    with (
        chat_server(lambda body: time.sleep(0.6)) as server,
        pytest.raises(WorkbenchError, match=r"server\.timeout"),
    ):
        ask(connect, server.url, timeout=0.3)
    assert len(server.bodies) == 1


@BOTH
def test_nor_is_one_that_a_gateway_gave_up_on(connect):
    with (
        chat_server(lambda body: (504, {}, {})) as server,
        pytest.raises(WorkbenchError, match="504"),
    ):
        ask(connect, server.url)
    assert len(server.bodies) == 1


@BOTH
def test_an_error_inside_a_200_is_an_error(connect):
    with (
        chat_server(lambda body: {"error": {"message": "No provider."}}) as server,
        pytest.raises(WorkbenchError, match=r"answered 200 .*No provider"),
    ):
        ask(connect, server.url)


def test_a_password_in_the_address_is_sent_and_not_shown():
    with (
        chat_server(lambda body: (404, {}, {})) as server,
        pytest.raises(WorkbenchError) as caught,
    ):
        ask(token_client, server.url.replace("//", "//me:pw@"))
    assert server.keys == {"Basic bWU6cHc="} and "pw" not in str(caught.value)


def test_work_under_way_is_kept_when_other_work_fails():
    failed, kept = threading.Event(), []

    def work(number):
        if number == 0:
            failed.set()
            raise WorkbenchError("down")
        failed.wait()
        time.sleep(0.3)
        return number

    with pytest.raises(WorkbenchError, match="down"):
        for done in concurrently(work, range(9), 3):
            kept += done
    assert sorted(kept) == [1, 2]
