"""Choosing the workspace's sentence encoder, and encoding the help centre with it."""

from rejoinder.progress import Progress
from rejoinder.workspace.folder import Folder


def encode_articles(folder: Folder, progress: Progress) -> str | None:
    """Encode the passages that are new. Return a notice if they are found by words alone."""
    return None
