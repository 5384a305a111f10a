import stat

import httpx2
import psutil
import pytest

from wikifold.operations.catalogue import OPERATIONS


@pytest.fixture
def stranger(service):
    with httpx2.Client(base_url=service.url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}])
def test_a_missing_or_wrong_token_is_refused(stranger, headers):
    for path in ("/", "/mcp", "/api/v1/wikis", "/api/v1/unknown"):
        assert stranger.get(path, headers=headers).status_code == 401, path


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_a_program(service, stranger):
    with service.http() as http:
        for client, path in ((stranger, "/no/such/place"), (stranger, "/static/none"), (http, "/wikis/none/none")):
            page = client.get(path, headers={"Accept": "text/html,*/*"})
            assert (page.status_code, page.headers["content-type"]) == (404, "text/html; charset=utf-8"), path
            assert "<h1>Not found</h1>" in page.text
        assert http.get("/api/v1/nothing", headers={"Accept": "text/html"}).json()["code"] == "not_found"
        assert "GET" in http.put("/healthz").headers["allow"]


def test_health_and_the_api_description_need_none(stranger):
    assert stranger.get("/healthz").json()["status"] == "ok"
    described = stranger.get("/api/v1/openapi.json").json()
    operations = {spec["operationId"] for methods in described["paths"].values() for spec in methods.values()}
    assert operations >= {operation.name for operation in OPERATIONS}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:8764"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_a_token(service, headers):
    with service.http() as http:
        for path in ("/healthz", "/mcp", "/api/v1/wikis", "/"):
            response = http.get(path, headers=headers)
            assert response.status_code == 403, path
            assert next(iter(headers)) in response.text


def test_its_own_names_and_origin_are_accepted(service):
    with service.http() as http:
        for headers in ({"Host": "localhost"}, {"Host": "[::1]:8764"}, {"Origin": service.url}):
            assert http.get("/api/v1/wikis", headers=headers).status_code == 200


def test_a_sign_in_link_works_once_and_its_cookie_opens_only_the_web_view(service, stranger):
    link = service.cli("open", "--print").stdout.strip()
    assert (
        stranger.get("/api/v1/wikis", headers={"Authorization": f"Bearer {link.partition('=')[2]}"}).status_code == 401
    )
    cookie = stranger.get(link).headers["set-cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "SameSite=lax"))
    assert (stranger.get("/").status_code, stranger.get("/api/v1/wikis").status_code) == (200, 401)

    stranger.post("/sign-out", headers={"Origin": service.url})
    assert stranger.get("/", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401
    assert stranger.get(link).status_code == 401


async def test_nothing_listens_beyond_loopback_and_the_home_is_private(service):
    await service.temporal()
    connections = [connection for process in service.processes() for connection in process.net_connections()]
    assert {one.laddr.ip for one in connections if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert stat.S_IMODE((service.home / "token").stat().st_mode) == 0o600
    assert stat.S_IMODE(service.home.stat().st_mode) == 0o700
    assert not any(service.token.encode() in path.read_bytes() for path in service.home.glob("wikifold.db*"))
