"""The models in a run's folder, grouped by the setting that they were trained with."""

import collections
import re
from pathlib import Path

from jaxseq.files.disk import naming, read_json
from jaxseq.models.saving import model_folder, models_inside

_SEED = re.compile(r"(^|,)seed=\d+(?=,|$)")


def settings_in(directory: Path) -> dict[str, list[Path]]:
    """Names each setting, and lists the models of its seeds. A lone model is one setting.

    A sweep of `seeds` and `learning_rates` has them in `seeds/`, and one of `--sweep` has a folder
    such as `width=32` for each run.
    """
    with naming(directory):
        stacked = directory if directory.name == "seeds" else directory / "seeds"
        stacked_models = _by_number(models_inside(stacked))
    if stacked_models:
        return _by_rate(str(directory), stacked_models)
    settings: dict[str, list[Path]] = collections.defaultdict(list)
    for run in _by_number(models_inside(directory)):
        named = directory / _SEED.sub("", run.name).lstrip(",")
        for name, models in settings_in(run).items():
            settings[name.replace(str(run), str(named), 1)] += models
    return settings or {str(directory): [directory]}


def _by_rate(name: str, models: list[Path]) -> dict[str, list[Path]]:
    rates = collections.defaultdict(list)
    for model in models:
        info = read_json(model_folder(model) / "model.json").get("info")
        rates[info.get("learning_rate") if isinstance(info, dict) else None].append(model)
    if len(rates) == 1:
        return {name: models}
    return {f"{name} learning_rate={rate}": own for rate, own in rates.items()}


def _by_number(folders: list[Path]) -> list[Path]:
    """So that `width=8` comes before `width=16`."""

    def numbers(folder: Path) -> list[float]:
        return list(map(float, re.findall(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?", folder.name)))

    return sorted(folders, key=lambda folder: (numbers(folder), folder.name))
