"""Importing a user's Python file. It is done only when the user names that file."""

import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

from jaxseq._support.errors import InputError


def import_script(path: str | Path) -> ModuleType:
    """Runs a file as a module that is not `__main__`, and makes its folder importable.

    A file that has not changed is run once, so its classes stay the same objects.

    Raises:
        InputError: if it cannot be read or if it fails, with the file and the line.
    """
    try:
        file = Path(path).resolve()
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}") from None
    if getattr(sys.modules.get(file.stem), "__file__", None) == str(file):
        return sys.modules[file.stem]
    name = "script_" + hashlib.sha256(bytes(file) + source).hexdigest()[:12]
    if name not in sys.modules:
        if str(file.parent) not in sys.path:
            sys.path.insert(0, str(file.parent))
        module = sys.modules[name] = ModuleType(name)  # Dataclasses look their module up there.
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            del sys.modules[name]
            if isinstance(error, Exception | SystemExit):
                raise InputError(_described(error, str(path), str(file))) from error
            raise
    return sys.modules[name]


def _described(error: BaseException, shown: str, file: str) -> str:
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    cause = str(error).strip().partition("\n")[0]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, cause = [error.lineno], error.msg
    if isinstance(error, SystemExit):
        cause = 'it exits when imported; put that under `if __name__ == "__main__":`'
    where = f"{shown}, line {lines[-1]}" if lines and lines[-1] else shown
    return f"{where}: {type(error).__name__}: {cause}".removesuffix(": ")
