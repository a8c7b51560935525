"""Keeping each model's current version in memory."""

from rejoinder.errors import InputError
from rejoinder.suggesting.suggester import Suggester
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL, model_kind


class CurrentModels:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._loaded: dict[str, tuple[str, Suggester]] = {}

    def __getitem__(self, model: str) -> Suggester:
        """Return the model, loading it again if a training has replaced it."""
        kind, shelf = model_kind(model), self._folder.shelf(model)
        version = shelf.current()
        if version is None:
            self._folder.require()
            option = "" if model == DEFAULT_MODEL else f" --model {model}"
            raise InputError(f"There is no {model} model yet. Run `rejoinder train{option}`.")
        if model not in self._loaded or self._loaded[model][0] != version:
            self._loaded[model] = version, Suggester.load(shelf.load(version), kind.ranker)
        return self._loaded[model][1]
