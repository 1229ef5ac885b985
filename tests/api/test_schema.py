import subprocess
import sys

from jsonschema_rs import validator_for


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
