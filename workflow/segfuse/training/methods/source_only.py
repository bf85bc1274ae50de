"""Cross-entropy on the source's labels, and the start of the methods that add target crops."""

from segfuse.networks.procedure import Size
from segfuse.networks.segmenter import Segmenter
from segfuse.training.crops import Crops, LabelledCrops
from segfuse.training.methods.settings import TrainedSettings
from segfuse.training.objectives.labels import CrossEntropy
from segfuse.training.recipe import Recipe
from segfuse.training.team import Team


class SourceOnly(CrossEntropy):
    recipe: TrainedSettings

    @property
    def epoch(self) -> int:
        return len(self.course.unlabelled) or super().epoch

    @property
    def source_size(self) -> Size | None:
        return self.recipe.source_size or self.recipe.size

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        self.crops = self.source_crops()

    def source_crops(self) -> LabelledCrops:
        return LabelledCrops(self.census(), self.recipe, self.source_size)


class BothDomains(SourceOnly):
    """Each source crop has a target crop at the same position in `targets`."""

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        super().begin_round(number, segmenter, team)
        self.targets = self.target_crops(self.recipe)

    def target_crops(self, recipe: Recipe) -> Crops:
        return Crops(self.course.unlabelled, recipe, recipe.size, stream=1)
