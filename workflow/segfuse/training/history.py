"""What has happened in a training so far, and whether it has gone wrong."""

from statistics import fmean

from pydantic import BaseModel

from segfuse.errors import SegfuseError
from segfuse.training.curves import Point

MOST_SKIPPED_IN_A_ROW, MOST_SKIPPED_SHARE = 10, 0.1
EXPLOSION = 20  # times the first loss


def diverged(step: int, sign: str) -> SegfuseError:
    return SegfuseError(f"training diverged by step {step}: {sign}. Lower its `learning_rate`.")


class History(BaseModel):
    step: int = 0
    """How many are done."""
    seconds: float = 0
    points: list[Point] = []
    first_loss: float | None = None
    recent: list[tuple[float, float]] = []
    """The losses and gradient norms since the last point."""
    skipped: int = 0
    skipped_in_a_row: int = 0

    def count(self, loss: float, gradient_norm: float) -> None:
        self.skipped_in_a_row = 0
        self.recent.append((loss, gradient_norm))
        if self.first_loss is None:
            self.first_loss = loss

    def skip(self, steps: int) -> None:
        self.skipped += 1
        self.skipped_in_a_row += 1
        is_frequent = self.skipped > max(MOST_SKIPPED_IN_A_ROW, MOST_SKIPPED_SHARE * steps)
        if is_frequent or self.skipped_in_a_row >= min(MOST_SKIPPED_IN_A_ROW, steps):
            raise diverged(self.step, f"{self.skipped} gradients were not finite")

    def add_point(self, epoch: float, rate: float, held_back_miou: float | None) -> Point:
        loss, norm = map(fmean, zip(*self.recent, strict=True)) if self.recent else (None, None)
        if loss and loss > EXPLOSION * (1 + abs(self.first_loss or 0)):
            raise diverged(self.step, f"the loss rose from {self.first_loss:.3g} to {loss:.3g}")
        self.recent = []
        self.points.append(
            Point(self.step, epoch, self.seconds, rate, loss, norm, self.skipped, held_back_miou)
        )
        return self.points[-1]

    @property
    def checks(self) -> list[Point]:
        return [point for point in self.points if point.held_back_miou is not None]

    @property
    def checks_since_best(self) -> int:
        """Of equal scores, the latest is the best."""
        scores = [point.held_back_miou or 0 for point in reversed(self.checks)]
        return scores.index(max(scores)) if scores else 0
