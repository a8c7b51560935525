"""Synthetic gradients: a cut in a network's graph, at which the gradient is predicted.

Jaderberg et al. 2017, "Decoupled Neural Interfaces using Synthetic Gradients".
Losses must be summed over rows, so that a row's gradient does not depend on the batch's size.
Shapes: B rows, D width.

To cut another network:

    interface = DecoupledInterface(width=128, hidden=256, classes=10)  # plain without classes
    cut = interface(lower(inputs), labels)
    cut.stand_in().backward()  # reaches only `lower`, which may be updated now
    summed_loss(upper(cut.above), labels).backward()  # reaches only `upper`
    cut.error().backward()  # reaches only the interface
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from torch import Tensor, nn

from rejoinder.core.errors import InputError

Gradients = Literal["true", "synthetic", "conditioned"]


class Cut(NamedTuple):
    below: Tensor  # [B, D], as the sender computed it
    above: Tensor  # the same values for the receiver, whose backward pass ends here
    estimate: Tensor  # [B, D], of the gradient that will arrive

    def stand_in(self) -> Tensor:
        """Return a loss for the sender, whose gradient at the cut is the estimate."""
        return (self.below * self.estimate.detach()).sum()

    def error(self) -> Tensor:
        """Return the interface's own loss, once the receiver has backpropagated."""
        assert self.above.grad is not None
        return (self.estimate - self.above.grad).square().sum()


class DecoupledInterface(nn.Module):
    """Predicts the gradient at a cut, at first as zero. With `classes`, it also sees the label."""

    def __init__(self, width: int, hidden: int, classes: int = 0) -> None:
        super().__init__()
        self.seen, last = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.told = nn.Embedding(classes, hidden) if classes else None  # the label's embedding
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.synthesiser = nn.Sequential(nn.LayerNorm(hidden), nn.ReLU(), last)

    def forward(self, activations: Tensor, labels: Tensor | None = None) -> Cut:
        """Cut the graph at [B, D]. Only a conditioned interface reads the labels [B]."""
        hidden = self.seen(activations.detach())
        if self.told:
            hidden = hidden + self.told(labels)
        return Cut(activations, activations.detach().requires_grad_(), self.synthesiser(hidden))


def check_synthesiser(gradients: Gradients, given: Iterable[str]) -> None:
    """Refuse a setting of the synthesiser if none is used."""
    if gradients == "true" and (unused := [n for n in given if n.startswith("synthesiser")]):
        raise InputError(f"{unused[0]} needs a synthesiser. Add --set gradients=synthetic.")
