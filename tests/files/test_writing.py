import errno
import os
import stat
from pathlib import Path

import pytest

from jaxseq import InputError
from jaxseq._support.console import exit_status
from jaxseq._support.paths import local_path, make_folder
from jaxseq.files.writing import check_output, keep_published, write_file


def test_a_link_is_written_through_and_the_file_keeps_its_permissions(tmp_path):
    (tmp_path / "far").mkdir()
    real, link = tmp_path / "far" / "real.csv", tmp_path / "link.csv"
    link.symlink_to("far/real.csv")
    write_file(link, "first")
    real.chmod(0o640)
    write_file(link, "second")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("second", 0o640)
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize(("to", "cause"), [("gone/x.csv", "does not exist"), ("a.csv", "levels")])
def test_a_link_that_leads_nowhere_is_refused_before_the_work(tmp_path, to, cause):
    (tmp_path / "a.csv").symlink_to(to)
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / "a.csv", [".csv"])


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    check_output(pipe, [".csv"])
    write_file(pipe, "through")
    assert (os.read(reader, 99), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


def test_a_full_disk_gives_status_1_and_a_bad_path_status_2(tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert exit_status(lambda: write_file(path, "new")) == 1
    assert capsys.readouterr().err == f"error: {path}: no space left on device\n"
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    assert exit_status(lambda: write_file(tmp_path / "gone" / "a.csv", "new")) == 2


def test_a_file_is_synced_before_it_has_its_name_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / ("x" * 255), []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    write_file(path, "new")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@pytest.mark.parametrize("kind", [str, Path])
@pytest.mark.parametrize("address", ["gs://bucket/a.csv", "s3://b/a.csv", "cache::gs://b/a.csv"])
def test_an_address_is_refused(tmp_path, monkeypatch, kind, address):
    monkeypatch.chdir(tmp_path)
    uses = make_folder, lambda path: write_file(path, ""), lambda path: check_output(path, [".csv"])
    for use in uses:
        with pytest.raises(InputError, match=f"^{address}: .*mount the bucket"):
            use(kind(address))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["runs/12:30/a", "C:/runs", "rate:3", "/data/gs:/a"])
def test_a_colon_alone_makes_no_address(path):
    assert local_path(path) == Path(path)


def test_every_answer_that_is_replaced_beside_an_input_is_kept(tmp_path, caplog):
    path = tmp_path / "x.sol"
    for text in ("published", "first", "published", "second"):
        path.write_text(text)
        keep_published(path, tmp_path / "x.vrp", ".sol")
        assert (tmp_path / caplog.messages[-1].split()[-1]).read_text() == text
    kept = {x.name: x.read_text() for x in tmp_path.glob("*.orig*")}
    assert kept == {"x.sol.orig": "published", "x.sol.orig.2": "first", "x.sol.orig.3": "second"}
