import re
import subprocess
import sys

import pytest

from jaxseq import InputError
from jaxseq._support.scripts import import_script


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_script_is_imported_once_with_its_neighbours_and_not_as_main(tmp_path):
    (tmp_path / "its_neighbour.py").write_text("SIZE = 7")
    script = tmp_path / "json.py"
    script.write_text("from its_neighbour import SIZE\nassert __name__ != '__main__'")
    assert import_script(script).SIZE == 7
    assert import_script(script) is import_script(str(script))
    assert hasattr(sys.modules["json"], "dumps")
    script.write_text("SIZE = 8")
    assert import_script(script).SIZE == 8


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, ": no such file or directory"),
        ("x = 1\ndef (", ", line 2: SyntaxError: invalid syntax"),
        ("import json\n\njson.loads('')", ", line 3: JSONDecodeError: Expecting value"),
        ("raise ValueError('one\\ntwo')", ", line 1: ValueError: one"),
        ("raise SystemExit(0)", ", line 1: SystemExit: it exits when imported"),
        ("\0", ": "),
    ],
)
def test_a_script_that_fails_gives_one_line_each_time(tmp_path, source, message):
    script = tmp_path / "mine.py"
    if source:
        script.write_text(source)
    for _ in range(2):
        with pytest.raises(InputError, match=re.escape(f"{script}{message}")) as caught:
            import_script(script)
        assert "\n" not in str(caught.value)


def test_it_needs_no_jax():
    check = "import sys, jaxseq._support.scripts; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
