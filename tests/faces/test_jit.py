"""Where kernels are kept, and for which CPUs. One small kernel stands in for them all."""

import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from llvmlite.binding import get_host_cpu_features

from upright.jit.target import LEVELS, SWITCH, level_settings

KERNEL = """
import json
import numpy as np
from upright.jit import kernel
from upright.jit.simd import LANES, add, distance, load, multiply, spread, store
import numba

@kernel
def mix_at(a, b, at):
    x, y = load(a, at, LANES), load(b, at, LANES)
    return add(distance(x, y), multiply(x, spread(a, 2, LANES)))

@kernel
def mix(a, b, out):
    for at in range(0, len(out), LANES):
        store(out, at, mix_at(a, b, at))

def run():
    a, b = np.arange(32, dtype=np.float32), np.arange(32, dtype=np.uint8)[::-1].copy()
    mix(a, b, out := np.empty_like(a))
    assert np.array_equal(out, abs(a - b) + 2 * a)
    compiled = bool(mix.dispatcher.stats.cache_misses)
    print(json.dumps({"compiled": compiled, "cpu": numba.config.CPU_NAME}))
"""


class Installation:
    """A module with a kernel, for an account that has no home."""

    def __init__(self, folder):
        self.folder, self.temporary = folder, folder / "tmp"
        self.temporary.mkdir()
        (folder / "sample.py").write_text(KERNEL)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
        self.env |= {"HOME": os.devnull, "TMPDIR": str(self.temporary)}
        self.read_only = False

    def run(self, code="import sample; sample.run()", env=None, stderr=subprocess.PIPE):
        command = [sys.executable, "-c", code]
        if self.read_only and os.geteuid() == 0:  # Root ignores modes, unless it gives that up.
            command = ["setpriv", "--bounding-set=-dac_override", *command]
        environment = self.env | (env or {})
        done = subprocess.run(
            command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=stderr
        )
        assert (done.returncode, done.stderr or b"") == (0, b"")
        return json.loads(done.stdout or "null")

    def lock(self):
        if os.geteuid() == 0 and not shutil.which("setpriv"):
            pytest.skip("needs setpriv, or an ordinary account")
        self.read_only = True
        for folder in self.folder.glob("__pycache__/**/"):
            folder.chmod(0o555)
        self.folder.chmod(0o555)


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_a_read_only_installation_compiles_once_and_says_so_on_a_terminal(installed):
    installed.lock()
    screen, terminal = pty.openpty()
    assert installed.run(stderr=terminal)["compiled"]
    assert not installed.run(stderr=terminal)["compiled"]
    os.close(terminal)
    assert os.read(screen, 1000).count(b"compiling") == 1
    assert not (installed.folder / "__pycache__").exists()


def test_a_temporary_folder_that_others_can_write_is_not_used(installed):
    installed.lock()
    (shared := installed.temporary / f"upright-kernels-{os.geteuid()}").mkdir()
    shared.chmod(0o777)
    assert installed.run()["compiled"]
    assert not any(shared.iterdir())


@pytest.mark.parametrize(("suffix", "length"), [("nbi", 0), ("nbc", 100)])
def test_a_damaged_cache_costs_only_time_and_is_written_again(installed, suffix, length):
    installed.run()
    (file,) = installed.folder.glob(f"__pycache__/*/*.{suffix}")
    os.truncate(file, length)
    assert installed.run()["compiled"]
    installed.run()
    assert file.stat().st_size > length


def test_a_full_disk_costs_only_time(installed):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10));"
    assert installed.run(f"import sample; {limit} sample.run()")["compiled"]
    assert not list(installed.folder.rglob("*.nbc"))


def test_numbas_cache_folder_comes_first_and_other_functions_are_cached_as_usual(installed):
    (installed.folder / "host.py").write_text("import numba\nf = numba.njit(cache=True)(lambda: 1)")
    chosen = installed.folder / "chosen"
    installed.run("import sample; sample.run(); import host; host.f()", {"NUMBA_CACHE_DIR": chosen})
    places = {file.name.split(".")[0]: file.parts[-3] for file in installed.folder.rglob("*.nbc")}
    assert places == {"sample": "upright", "host": "chosen"}


def test_declaring_a_kernel_does_not_import_numba(installed):
    installed.run("import sys, upright.jit as j; j.kernel(len); assert 'numba' not in sys.modules")


def test_portable_kernels_load_from_a_read_only_image_at_every_level(installed):
    installed.run(
        "from numba import float32, uint8; from upright.precompile import compile_portably;"
        "compile_portably([('sample', 'mix', (float32[::1], uint8[::1], float32[::1]))])"
    )
    installed.lock()
    present = get_host_cpu_features()
    best, *lower = (level for level, needs in LEVELS.items() if all(map(present.get, needs)))
    assert installed.run(env={SWITCH: "1"}) == {"compiled": False, "cpu": best}
    for level in lower:
        assert installed.run(env=level_settings(level)) == {"compiled": False, "cpu": level}
    for compiled in (True, False):  # The image has no kernels for this exact CPU.
        assert installed.run()["compiled"] == compiled


def test_precompiling_misses_no_kernel_that_photos_need(portrait, tmp_path):
    """In a process of its own, where no other test has called a kernel."""
    for name, picture in {"a.jpg": portrait, "b.png": portrait.crop((0, 260, 250, 512))}.items():
        picture.save(tmp_path / name)
        picture.convert("L").rotate(90).save(tmp_path / f"grey-{name}")
    script = """
import pathlib, upright
from upright.precompile import compiled_kernels, use_every_kernel
use_every_kernel()
listed = compiled_kernels()
for path in pathlib.Path().iterdir():
    upright.analyze(path)
    upright.analyze(path, evidence="faces", turns=2, min_face_size=16)
    upright.fix(path, faces=True, min_confidence=1, rotate_clockwise=90, mode="pixels")
assert len(listed) > 5 and compiled_kernels() == listed, set(compiled_kernels()) - set(listed)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
