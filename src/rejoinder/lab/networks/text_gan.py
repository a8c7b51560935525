from rejoinder.lab.text_gan_model import GanGenerator as Writer  # noqa: F401  # MOVED
