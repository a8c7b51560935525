"""The default model. `features` and `model` serve it, in NumPy alone.

`train` trains it, with the batches of `dataset` and the gradients of `network`, which use SciPy.
"""
