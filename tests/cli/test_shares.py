"""Disks that lack what a local one has: permissions, locks, or names that differ by case."""

import errno
import fcntl
import os
import stat
from pathlib import Path

import pytest

from tests.cli.conftest import snapshot, tag
from upright.library import files, search


def refusing(code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.mark.parametrize("where", [["--in-place"], ["--sidecar"], ["-o", "out"]])
def test_a_disk_without_permissions_takes_every_destination(cli, put, monkeypatch, where):
    put("box/a.jpg")
    before = snapshot("box")
    for name in ("chmod", "fchmod", "chown", "setxattr", "link"):
        monkeypatch.setattr(os, name, refusing(errno.EOPNOTSUPP))
    (row,) = cli("fix", "box", *where, "--json", "--report", "sheet.html").rows
    assert row["applied"] == 180
    assert (cli("undo", "box").status, snapshot("box")) == (0, before)


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.ENOLCK])
def test_a_disk_without_locks_is_changed_in_place(cli, put, monkeypatch, code):
    photo = put("box/a.jpg")
    before = snapshot("box")
    monkeypatch.setattr(fcntl, "flock", refusing(code))
    assert (cli("fix", "box", "--in-place").status, tag(photo)) == (0, 3)
    assert (cli("undo", "box").status, snapshot("box")) == (0, before)


def test_the_lock_shuts_out_no_other_account(cli, put, tmp_path, monkeypatch):
    with files.locked(tmp_path):
        assert Path(".upright-lock").stat().st_mode & stat.S_IWOTH

    def as_another_account(path, *others, opened=os.open, **keywords):
        if os.fspath(path).endswith(".upright-lock") and os.path.lexists(path):
            raise PermissionError(errno.EACCES, "Permission denied")
        return opened(path, *others, **keywords)

    put(".upright-lock", b"")
    put("a.jpg")
    monkeypatch.setattr(os, "open", as_another_account)
    assert (cli("fix", ".", "--in-place").status, tag("a.jpg")) == (0, 3)
    assert not Path(".upright-lock").exists()


def test_a_disk_that_ignores_case_has_each_file_once(cli, put, monkeypatch):
    """exFAT through FUSE opens a file by any spelling, lists one, and numbers each anew."""
    put("box/a.jpg")
    Path("BOX").symlink_to("box")
    Path("box/A.JPG").symlink_to("a.jpg")
    listed = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: [n for n in listed(path) if n == n.lower()])
    monkeypatch.setattr(search, "_place", lambda entry, _: entry.path)
    ran = cli("fix", "box/a.jpg", "BOX/A.JPG", "--in-place", "--rotate-clockwise", 90, "--json")
    assert (ran.paths, tag("box/a.jpg")) == (["box/a.jpg"], 6)
