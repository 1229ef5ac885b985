import importlib
import io
import json
import subprocess
import sys

import pytest
from jsonschema_rs import validator_for

from tests.api.harness import FORM, form_parts


def test_schemathesis_finds_no_fault_or_mismatch(server, tmp_path):
    # Random bytes fit the schema, and are rightly refused as no picture.
    checks = ["--checks=all", "--exclude-checks=positive_data_acceptance"]
    budget = ["--max-examples=8", "--seed=1", "--phases=examples,coverage,fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server}/openapi.json"]
    run = subprocess.run([*command, *checks, *budget], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: " in run.stdout


def test_real_answers_and_the_examples_fit_the_schema(client, photo):
    document = client.get("/openapi.json").json()
    for path, files in {
        "/v1/analyze": {"file": photo},
        "/v1/analyze/batch": [("files", photo), ("files", b"")],
    }.items():
        responses = document["paths"][path]["post"]["responses"]
        cases = [(responses["200"], client.post(path, files=files).json())]
        cases += [(response, None) for response in responses.values()]
        for response, body in cases:
            (content,) = response["content"].values()
            schema = {**content["schema"], "components": document["components"]}
            assert validator_for(schema).is_valid(body or content["example"])


@pytest.fixture(scope="module")
def generated(server, tmp_path_factory):
    """Imports a module of the client that openapi-python-client makes from the schema."""
    folder = tmp_path_factory.mktemp("generated")
    (folder / "config.yml").write_text("post_hooks: []")
    options = "--meta none --config config.yml --output-path made_client --fail-on-warning"
    command = [sys.executable, "-m", "openapi_python_client", "generate", *options.split()]
    command += ["--url", f"{server}/openapi.json"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield lambda name: importlib.import_module(f"made_client.{name}")


@pytest.mark.parametrize("route", ["analyze", "fix", "normalize", "preview"])
def test_a_generated_client_gets_each_route_s_answer(generated, server, client, photo, route):
    call = generated(f"api.photos.{route}").sync
    remote, file = generated("client").Client(server), generated("types").File
    answer = call(client=remote, body=file(io.BytesIO(photo)))
    expected = client.post(f"/v1/{route}", content=photo)
    if route == "analyze":
        assert answer.to_dict() == expected.json()
    else:
        assert answer.payload.read() == expected.content
    assert call(client=remote, body=file(io.BytesIO(b"text"))).code == "unsupported_format"


@pytest.mark.parametrize("route", ["fix", "normalize", "split"])
def test_the_answer_in_a_form_has_a_type(generated, client, photo, route):
    response = client.post(f"/v1/{route}", content=photo, headers={"accept": FORM})
    answer = json.loads(form_parts(response)[0].get_payload())
    document = client.get("/openapi.json").json()
    form = document["paths"][f"/v1/{route}"]["post"]["responses"]["200"]["content"][FORM]
    schema = form["schema"]["properties"]["answer"]
    assert validator_for({**schema, "components": document["components"]}).is_valid(answer)
    model = getattr(generated("models"), schema["$ref"].split("/")[-1]).from_dict(answer)
    assert model.to_dict() == answer
    assert not model.additional_properties
