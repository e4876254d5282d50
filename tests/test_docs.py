import re
from pathlib import Path

from helpers import cities

from jaxseq.decoding import init_params, rollout
from jaxseq.experiments import tsp

ROOT = Path(__file__).parents[1]


def test_the_python_samples_run():
    names = {"__name__": "samples"}
    for page in ("README.md", "docs/training.md"):
        [sample] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        exec(sample, names)
    assert sorted(names["tour"].actions.tolist()) == list(range(10))
    policy, problem = names["Nearby"](), names["problem"]
    params = init_params(policy, names["key"], problem, cities(4))
    assert rollout(policy, params, problem, cities(4)).finished


def test_every_config_key_is_in_the_manual():
    manual = (ROOT / "docs" / "training.md").read_text()
    assert [key for key in tsp.get_config() if f"`{key}`" not in manual] == []
