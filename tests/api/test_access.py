import re
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.api.harness import ORIGIN, Direct, answer_on, begin_post, problem
from upright.api.app import create_app
from upright.api.settings import Settings
from upright.errors import BadSetting


@pytest.mark.parametrize("headers", [{"authorization": "bearer sesame"}, {"x-api-key": "sesame"}])
def test_right_key_is_let_in(guarded, photo, headers):
    assert guarded.post("/v1/analyze", content=photo, headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers", [{}, {"authorization": "Basic sesame"}, {"x-api-key": b"s\xe9same"}]
)
@pytest.mark.parametrize("path", ["/v1/model", "/v1/access", "/metrics", "/unlisted"])
def test_wrong_key_is_refused(guarded, headers, path):
    response = guarded.get(path, headers=headers)
    assert problem(response) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.anyio
async def test_every_route_needs_the_key_but_the_documented_ones(analyzer, photo):
    app = create_app(Settings(api_key="sesame"), analyzer)
    client, open_paths, guarded_paths = Direct(app), set(), set()
    for route in app.routes:
        path = re.sub("{.*}", "file", route.path) + "/file" * isinstance(route, Mount)
        for method in getattr(route, "methods", None) or ["GET"]:
            response = await client.request(method, path, content=photo)
            (guarded_paths if response.status_code == 401 else open_paths).add(path)
    pages = {"/", "/page/file", "/docs", "/docs/file", "/openapi.json"}
    assert open_paths == pages | {"/healthz", "/readyz"}
    assert guarded_paths >= {"/v1/preview", "/v1/analyze/batch", "/metrics"}


def test_key_is_checked_before_the_body_is_read(guarded):
    with begin_post(guarded, 1000) as connection:
        assert problem(answer_on(connection)) == (401, "unauthorized")


@pytest.mark.parametrize("path", ["/", "/docs", "/healthz", "/readyz"])
def test_probes_and_pages_need_no_key(guarded, path):
    assert guarded.get(path).status_code == 200


@pytest.mark.anyio
@pytest.mark.parametrize("prefix", ["/photos", "/page", "/v1"])
async def test_mounted_under_a_prefix_it_is_guarded_and_works(analyzer, photo, prefix):
    app = FastAPI()
    app.mount(prefix, create_app(Settings(api_key="sesame"), analyzer))
    client, key = Direct(app), {"x-api-key": "sesame"}
    for path in ("/v1/model", "/metrics"):
        assert problem(await client.get(prefix + path)) == (401, "unauthorized")
    assert (await client.post(f"{prefix}/v1/fix", content=photo)).status_code == 401
    for path, field in {"analyze": "file", "analyze/batch": "files", "fix": "file"}.items():
        response = await client.post(f"{prefix}/v1/{path}", files={field: photo}, headers=key)
        assert response.status_code == 200
    assert 'route="/v1/fix"' in (await client.get(f"{prefix}/metrics", headers=key)).text

    reference = await client.get(f"{prefix}/docs")
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", reference.text)
    assert len(links) == 4
    for link in links:
        assert (await client.get(reference.url.join(link))).status_code == 200
    schema = await client.get(f"{prefix}/openapi.json")
    (server,) = schema.json()["servers"]
    assert schema.url.join(server["url"]) == httpx.URL(f"http://test{prefix}/")


@pytest.mark.anyio
@pytest.mark.parametrize("mount", ["", "/photos"])
@pytest.mark.parametrize("sent_prefix", ["", "/api"])
async def test_under_a_root_path_the_prefix_may_be_stripped(analyzer, mount, sent_prefix):
    app = create_app(Settings(api_key="sesame"), analyzer)
    if mount:
        app = Starlette(routes=[Mount(mount, app)])
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app, root_path="/api"))
    base = f"http://test{sent_prefix}{mount}"
    for path in ("/", "/page/icon.svg", "/docs", "/docs/swagger-ui.css"):
        assert (await client.get(base + path)).status_code == 200
    assert problem(await client.get(f"{base}/v1/model")) == (401, "unauthorized")


def test_schema_declares_the_key_only_when_there_is_one(guarded, client):
    assert guarded.get("/openapi.json").json()["security"] == [{"bearer": []}, {"apiKey": []}]
    assert "security" not in client.get("/openapi.json").json()


def test_only_listed_origins_may_read_answers_and_refusals(guarded, client):
    def allowed(service, origin):
        response = service.get("/v1/model", headers={"origin": origin})
        return response.headers.get("access-control-allow-origin")

    assert allowed(guarded, ORIGIN) == ORIGIN
    assert allowed(guarded, "https://other.example") is None
    assert allowed(client, ORIGIN) is None
    asking = {
        "origin": ORIGIN,
        "access-control-request-method": "POST",
        "access-control-request-headers": "x-api-key, content-type",
    }
    assert guarded.options("/v1/fix", headers=asking).status_code == 200


def test_settings_come_from_flags_then_the_environment(monkeypatch):
    monkeypatch.setenv("UPRIGHT_PORT", "1")
    monkeypatch.setenv("UPRIGHT_MAX_BYTES", "2MiB")
    monkeypatch.setenv("UPRIGHT_CORS_ORIGINS", ORIGIN)
    settings = Settings.read(port=2, host=None)
    assert (settings.port, settings.host) == (2, "127.0.0.1")
    assert (settings.limits.max_bytes, settings.cors_origins) == (2 << 20, [ORIGIN])


def test_address_that_kubernetes_puts_in_the_port_is_ignored(monkeypatch):
    monkeypatch.setenv("UPRIGHT_PORT", "tcp://10.0.0.7:80")
    assert (Settings.read().port, Settings.read(port=9000).port) == (8000, 9000)


def test_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("UPRIGHT_MAX_REQUESTS", "0")
    with pytest.raises(BadSetting, match="UPRIGHT_MAX_REQUESTS"):
        Settings.read()


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    documented = re.findall(r"^\| `UPRIGHT_(\w+)` \|", manual, re.MULTILINE)
    assert documented == [name.upper() for name in Settings.model_fields]
