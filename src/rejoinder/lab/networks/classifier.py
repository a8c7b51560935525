from rejoinder.lab.classifier_model import Classifier  # noqa: F401  # MOVED
