import pytest

from upright.api.admission import memory
from upright.api.admission.memory import Budgets, container_memory
from upright.api.settings import MIB, Settings

NO_LIMIT = "9223372036854771712"


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/pod/app", {"pod/app/memory.max": "max", "pod/memory.max": "700"}, 700),
        ("1:cpu:/\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": "900"}, 900),
        ("4:memory:/", {"memory/memory.limit_in_bytes": NO_LIMIT}, None),
        (None, {}, None),
    ],
)
def test_the_container_s_limit_is_found(tmp_path, groups, files, limit):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert container_memory(tmp_path) == limit


@pytest.mark.parametrize("workers", [1, 2, 4])
def test_workers_divide_the_container_between_them(monkeypatch, workers):
    monkeypatch.setattr(memory, "container_memory", lambda: 2048 * MIB)
    budgets = Budgets.of(Settings(workers=workers), in_use=300 * MIB)
    assert 1800 * MIB < workers * (300 * MIB + budgets.upload + budgets.decode) < 2048 * MIB


def test_settings_override_the_container(monkeypatch):
    monkeypatch.setattr(memory, "container_memory", lambda: 2048 * MIB)
    assert Budgets.of(Settings(upload_memory=5, decode_memory=7)) == Budgets(5, 7)
    assert Budgets.of(Settings(memory="8GiB"), in_use=0).decode > 7000 * MIB
