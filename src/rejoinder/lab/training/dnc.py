from rejoinder.lab.dnc_model import DncHyperparameters as Recipe  # noqa: F401  # MOVED
from rejoinder.lab.dnc_model import learn  # noqa: F401  # MOVED
