from rejoinder.lab.text_gan_model import GanLearner  # noqa: F401  # MOVED
