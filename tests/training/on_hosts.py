"""One of two hosts, each in a folder of its own and with a cache of its own."""

import sys
from pathlib import Path

import chex
import pytest

from jaxseq import InputError, labels
from jaxseq._support import hosts
from jaxseq.training import guards

hosts.join(sys.argv[1], 2, int(sys.argv[2]))
hosts._MOST_GATHERED, guards._SECONDS_TO_APPEAR = 100, 0.3

for sizes in ((4, 8), (9, 9)):  # The second leaves one host nothing to do.
    instances = labels.uniform_instances(0, 20, *sizes)
    shared = labels.make_labels("delaunay", instances, all_hosts=True)
    chex.assert_trees_all_equal(shared, labels.make_labels("delaunay", instances, cache=False))

with guards.exclusive(Path("..", "shared")):
    hosts.wait_for_all()
with pytest.raises(InputError, match="host 1 does not see"), guards.exclusive(Path("run")):
    Path("run", "written").touch()
