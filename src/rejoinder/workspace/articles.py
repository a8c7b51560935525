"""Importing, listing and removing the help centre's articles."""

from rejoinder.workspace.folder import Folder


class Articles:
    """`workspace.articles`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
