import re
from pathlib import Path

import pytest

from tests.api.harness import answer_on, begin_post, problem, serving
from upright.api.settings import Settings
from upright.errors import BadSetting

ORIGIN = "https://album.example"


@pytest.fixture(scope="module")
def guarded(analyzer):
    with serving(
        analyzer, api_key="sesame", cors_origins=f"{ORIGIN}/, https://b.example"
    ) as client:
        yield client


@pytest.mark.parametrize("headers", [{"authorization": "bearer sesame"}, {"x-api-key": "sesame"}])
def test_right_key_is_let_in(guarded, photo, headers):
    assert guarded.post("/v1/analyze", content=photo, headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers", [{}, {"authorization": "Basic sesame"}, {"x-api-key": b"s\xe9same"}]
)
@pytest.mark.parametrize("path", ["/v1/model", "/metrics"])
def test_wrong_key_is_refused(guarded, headers, path):
    response = guarded.get(path, headers=headers)
    assert problem(response) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


def test_key_is_checked_before_the_body_is_read(guarded):
    with begin_post(guarded, 1000) as connection:
        assert problem(answer_on(connection)) == (401, "unauthorized")


@pytest.mark.parametrize("path", ["/", "/docs", "/healthz", "/readyz"])
def test_probes_and_pages_need_no_key(guarded, path):
    assert guarded.get(path).status_code == 200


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


def test_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("UPRIGHT_MAX_REQUESTS", "0")
    with pytest.raises(BadSetting, match="UPRIGHT_MAX_REQUESTS"):
        Settings.read()


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    documented = re.findall(r"^\| `UPRIGHT_(\w+)` \|", manual, re.MULTILINE)
    assert documented == [name.upper() for name in Settings.model_fields]
