from rejoinder.lab.dnc_data import StoryDataset as Stories  # noqa: F401  # MOVED
from rejoinder.lab.dnc_data import StoryExample as Told  # noqa: F401  # MOVED
from rejoinder.lab.dnc_data import StoryLexicon as Lexicon  # noqa: F401  # MOVED
