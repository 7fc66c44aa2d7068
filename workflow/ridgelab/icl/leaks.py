"""Check that a predictor reads neither the label that it predicts, nor anything after it."""

import torch
from torch import Tensor

from ridgelab.icl.predictor import Predictor

PROBE_PROMPTS = 64
_CONFIRMATIONS = 4
# These are shares of y's spread.
_SMALLEST_LEAK = 1e-4
_BEYOND_ANY_ROUNDING = 0.05
_USUAL_CAUSES = (
    "The usual causes are an attention mask that is missing or off by one; batch norm in train "
    "mode (call .eval() on a module that you wrap in a function); scaling by statistics of the "
    "whole prompt or batch; and a sum that takes the label in and out again, as cumsum(e) - e "
    "does, in too few digits (shift the sum instead)."
)


def refuse_leaks(name: str, predict: Predictor, x: Tensor, y: Tensor) -> None:
    """Raise if moving y from column j on, and x after it, moves a prediction up to column j.

    `predict` gets the same random numbers from torch in every call.
    """
    probe = _Probe(predict, x, y)
    for j in reversed(range(y.shape[1])):
        if (column := probe.leaking_column(j, move_x=True)) is None:
            continue
        if (by_label := probe.leaking_column(j, move_x=False)) is None:
            which, moved = "a later x", f"x[:, {j + 1}:]"
        else:
            column, moved = by_label, f"y[:, {j}]"
            which = "the label that it predicts" if column == j else "a later label"
        raise ValueError(
            f"{name} reads {which}: its prediction of y[:, {column}] changes when {moved} is "
            f"perturbed. Column j may depend on x[:, :j + 1] and y[:, :j] alone. {_USUAL_CAUSES}"
        )


class _Probe:
    """An honest predictor may move too, by rounding or because it samples.

    So a change counts only if it recurs when the same move is made from a slightly different
    start, or if it is far above any rounding in a predictor that otherwise repeats itself.
    """

    def __init__(self, predict: Predictor, x: Tensor, y: Tensor) -> None:
        self.predict, self.x, self.y = predict, x, y
        self.generator = torch.Generator().manual_seed(0)
        self.original = predict(x, y)
        self.spread = float(y.square().mean().sqrt()) or 1.0
        self.rounding, self.certain = torch.zeros_like(self.original), torch.inf
        if torch.equal(self.original, predict(x, y)):
            size = max(self.spread, float(self.original.square().mean().sqrt()))
            self.certain = _BEYOND_ANY_ROUNDING * size
            # A prediction that is sensitive to its context magnifies its own rounding as much, as
            # a sharp softmax does. What a tiny change to every label does to it measures that.
            shaken = [predict(x, y + self._noise(_SMALLEST_LEAK)) for _ in range(4)]
            sensitivity = (torch.stack(shaken) - self.original).abs().amax(0)
            self.rounding = (4 * sensitivity).clamp_max(self.certain)

    def leaking_column(self, j: int, move_x: bool) -> int | None:
        """The last column up to j that reacts to several random moves in a row."""
        suspects = self._reacting(j, move_x)
        for _ in range(_CONFIRMATIONS):
            if suspects.any():
                suspects &= self._reacting(j, move_x)
        return int(suspects.nonzero()[-1]) if suspects.any() else None

    def _reacting(self, j: int, move_x: bool) -> Tensor:
        move, x = self._noise(3), self.x.clone()
        move[:, :j] = 0
        if move_x:  # to those of other prompts, so that x stays such as the predictor expects
            others = torch.randint(len(x), (len(x),), generator=self.generator)
            x[:, j + 1 :] = self.x[others, j + 1 :]
        first = self._change(self.original, self.predict(x, self.y + move), j)
        moved = first.abs().amax(0) > _SMALLEST_LEAK * self.spread
        if not moved.any():
            return moved
        nudged = self.predict(self.x, self.y + 0.1 * move)
        second = self._change(nudged, self.predict(x, self.y + 1.1 * move), j)
        # Two changes a and b count as the same if 4 a·b > ‖a‖² + ‖b‖². Independent noise has a·b
        # near 0.
        recurs = 4 * (first * second).sum(0) > (first**2 + second**2).sum(0)
        jumps = self._change(self.original, nudged, j).abs().amax(0)
        return moved & (recurs | (jumps > self.certain))

    def _noise(self, spreads: float) -> Tensor:
        return spreads * self.spread * torch.randn(self.y.shape, generator=self.generator)

    def _change(self, before: Tensor, after: Tensor, j: int) -> Tensor:
        """after − before, up to column j, with 0 for what rounding could explain."""
        change, rounding = after - before, self.rounding
        for dtype in (torch.bfloat16, torch.float16):
            if all(torch.equal(values, values.to(dtype).double()) for values in (before, after)):
                rounding = torch.maximum(rounding, torch.finfo(dtype).eps * before.abs())
                break
        return (change * (change.abs() > rounding))[:, : j + 1]
