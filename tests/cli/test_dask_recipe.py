import json
import re
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed")


def test_the_documented_recipe_runs_on_a_local_cluster(put, tmp_path, analyzer):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    recipe = {"__name__": "__recipe__"}
    exec(re.search(r"## Dask.*?```python\n(.*?)```", manual, re.DOTALL)[1], recipe)
    photos = [str(put(f"{degrees}.jpg", degrees)) for degrees in (0, 90, 180, 270)]
    bad = [str(put("text.jpg", b"text")), str(tmp_path / "missing.jpg")]

    shape = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", local_directory=tmp_path, **shape):
        recipe["analyze_archive"](photos + bad, tmp_path / "answers", partition_size=2)

    parts = sorted((tmp_path / "answers").glob("*.jsonl"))
    rows = [json.loads(line) for part in parts for line in part.read_text().splitlines()]
    assert len(parts) == 3
    assert rows[:4] == [{"path": path, **analyzer.analyze(path).model_dump()} for path in photos]
    assert [row["path"] for row in rows if "error" in row] == bad
