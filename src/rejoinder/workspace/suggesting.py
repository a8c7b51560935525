"""Keeping each model's current version in memory."""

from rejoinder.errors import InputError
from rejoinder.store.models import ModelShelf
from rejoinder.suggesting.suggester import Suggester
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL, model_kind


class CurrentModels:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._loaded: dict[str, tuple[ModelShelf, str, Suggester]] = {}

    def __getitem__(self, model: str) -> Suggester:
        """Return the model, loading it again if a training has replaced it."""
        if model in self._loaded:
            shelf, version, suggester = self._loaded[model]
            if shelf.current() == version:
                return suggester
        kind, shelf = model_kind(model), self._folder.shelf(model)
        if (current := shelf.current()) is None:
            self._folder.require()
            option = "" if model == DEFAULT_MODEL else f" --model {model}"
            raise InputError(f"There is no {model} model yet. Run `rejoinder train{option}`.")
        suggester = Suggester.load(shelf.load(current), kind.ranker)
        self._loaded[model] = shelf, current, suggester
        return suggester
