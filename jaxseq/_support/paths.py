"""Places that are written to. A bad path is an `InputError`, and a full disk an `OSError`."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from jaxseq._support.errors import InputError

_BAD_PATH = ("ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "EACCES", "EROFS", "ELOOP", "ENAMETOOLONG")


def local_path(path: str | Path) -> Path:
    """Refuses an address such as `gs://bucket/run`, which would make a folder named `gs:`."""
    # A `Path` keeps only one of the two slashes. One letter before the colon is a drive.
    address = re.sub(r"^([\w+.:-]{2,}):(/+|$)", r"\1://", os.fspath(path))
    if "://" in address:
        raise InputError(
            f"{address}: an address cannot be written to; "
            "mount the bucket, as with gcsfuse or mount-s3, and give a path inside it"
        )
    return Path(path)


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Words the operating system's errors as one line about `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        kind = InputError if errno.errorcode.get(error.errno or 0) in _BAD_PATH else OSError
        raise kind(f"{path}: {(error.strerror or str(error)).lower()}") from error


def make_folder(folder: Path) -> None:
    """Makes a folder and those above it, if they are missing."""
    with writing_to(local_path(folder)):
        missing = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        for path in missing:
            sync(path.parent)


def sync(path: Path) -> None:
    """Returns once a file's bytes, or a folder's list of names, are on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:  # Some file systems cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EBADF):
            raise
