from rejoinder.lab.classifier_model import ClassifierLearner  # noqa: F401  # MOVED
