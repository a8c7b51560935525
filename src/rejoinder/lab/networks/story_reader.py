from rejoinder.lab.memn2n_model import StoryReader  # noqa: F401  # MOVED
