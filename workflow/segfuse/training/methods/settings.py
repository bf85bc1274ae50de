"""Each method's own settings, and the table of methods."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from segfuse.errors import SegfuseError, blamed_on
from segfuse.names import find_name, match_keys, match_name
from segfuse.networks.card import Card
from segfuse.networks.catalogue import NETWORKS, NetworkName, require_heads
from segfuse.networks.procedure import Inference, Scales, SizeSetting
from segfuse.settings import one_of
from segfuse.training.methods import presets
from segfuse.training.recipe import Recipe, Share

TWO_HEADS = "twoheads-mobilenetv2"


class TrainedSettings(Recipe):
    presets = presets.SOURCE_ONLY
    implementation: ClassVar[str] = "source_only:SourceOnly"
    """Named, not imported, so that reading a config needs no torch."""

    train: str
    """`source_only`, `adaptsegnet`, `cbst`, `mrkld`, `mrnet`, `rmrnet` or `dacs`."""
    source_size: SizeSetting | None = None
    """Resize the source's images to this width x height, which by default is `size`. `size` is then
    for the target's."""
    inference: Inference = Inference()
    """How the finished teacher is run: the keys of [inference](#inference), and `alpha` and `beta`.
    They go over the preset's. Changing them trains nothing again."""
    early_stopping: bool | None = False
    """Only for `source_only`: hold source images back, and keep the weights that do best on
    them."""

    @classmethod
    def completed(cls, keys: dict[str, Any]) -> dict[str, Any]:
        full = super().completed(keys | {"train": method_name(keys.get("train"))})
        network = find_name(str(full.get("network")), NETWORKS)
        if network and NETWORKS[network].has_batch_norm_in_head:  # which presets do not expect
            full |= {key: keys.get(key, False) for key in ("freeze_norms", "freeze_statistics")}
        if isinstance(given := keys.get("inference"), dict):
            usual = super().completed({"preset": keys.get("preset")}).get("inference", {})
            full["inference"] = usual | match_keys(given, Inference.model_fields, "key")
        return full

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        with blamed_on("inference"):
            require_heads(self.inference, self.network)
            self.inference.over(Card(network=self.network, classes=()).procedure)
        return self

    def identity(self) -> object:
        own = self.model_dump(mode="json", exclude={"inference", *Recipe.model_fields})
        return super().identity(), own


class Adapting(TrainedSettings):
    """These see the target's images too."""

    @model_validator(mode="after")
    def _runs_to_the_end(self) -> Self:
        if self.early_stopping is not False:
            raise SegfuseError(
                "the source's labels cannot tell when adapting should stop, and the target's "
                "must not. Remove `early_stopping:`."
            )
        return self


class Adversarial(Adapting):
    network: NetworkName = TWO_HEADS
    auxiliary: NonNegativeFloat = 0.1
    """The weight of the auxiliary head's loss on labels."""
    adversarial: tuple[NonNegativeFloat, NonNegativeFloat] = (0.001, 0.0002)
    """The weights of deceiving the discriminators, for the main head and the auxiliary one."""
    discriminator_rate: PositiveFloat = 1e-4
    """The discriminators' learning rate, for Adam. It follows the network's schedule."""
    discriminator_width: int = Field(default=64, ge=1, le=256)
    """The channels of a discriminator's first layer, with which all others scale."""


class AdaptSegNetSettings(Adversarial):
    presets, implementation = presets.ADAPTSEGNET, "adaptsegnet:AdaptSegNet"
    beta = 0

    gan: Annotated[str, one_of(["vanilla", "least_squares"], "loss")] = "vanilla"
    """`vanilla`, or `least_squares`, which its authors use with one level and
    `adversarial: [0.01, 0]`."""


class SelfTraining(Adapting):
    """These learn from their own labels for the target."""

    usual_length = 0.3

    learning_rate: PositiveFloat = 5e-4
    label_scales: Scales
    """The scales at which it labels the target's images."""


class CbstSettings(SelfTraining):
    presets, implementation, first_stage = presets.CBST, "cbst:Cbst", "source_only"

    label_scales: Scales = (0.9,)
    rare_crops: Share = 0.8
    """The share of crops that are placed on a rare class. In the target, that is one with under
    0.1% of the predicted pixels."""
    rounds: int = Field(default=3, ge=1, le=100)
    """How often it labels the target's images, and trains on them."""
    target_share: tuple[Share, Share, Share] = (0.2, 0.05, 0.5)
    """The share of each class's predicted pixels that reach its threshold: in the first round, its
    increase per round, and its limit."""
    source_share: tuple[Share, Share, Share] = (0.03, 0.0025, 0.06)
    """The share of the source's images to train on: in the first round, its increase per round, and
    its limit. Raise it for a small source."""
    spatial_prior: bool = False
    """Multiply the softmax by how likely each class is at that place in the source, counted on a
    16x16 grid."""


class MrkldSettings(CbstSettings):
    presets, implementation = presets.MRKLD, "mrkld:Mrkld"

    regulariser: NonNegativeFloat = 0.1
    """The weight of -mean(log p) over the classes, on the target's labelled pixels."""
    hard_pixels: float = Field(default=1, ge=1, le=1)
    """Must be 1: all pixels count."""


class TwoHeaded(Adapting):
    beta: ClassVar[float] = 0.5

    network: NetworkName = TWO_HEADS
    """A [network](teachers.md#networks) with two heads."""
    auxiliary: NonNegativeFloat = 0.5
    """The weight of the auxiliary head's loss on labels."""
    crop_tries: PositiveInt = Field(default=1, le=100)
    """Draw a labelled crop up to this often, until it shows over ten classes."""

    @model_validator(mode="after")
    def _has_two_heads(self) -> Self:
        if not NETWORKS[self.network].has_two_heads:
            raise SegfuseError(
                f"{self.train} compares two heads, and {self.network} has one. "
                f"Use the network 'rmrnet' or '{TWO_HEADS}'."
            )
        return self


class MrNetSettings(TwoHeaded, Adversarial):
    presets, implementation = presets.MRNET, "mrnet:MrNet"

    discriminator_width: int = Field(default=32, ge=1, le=256)
    consistency: NonNegativeFloat = 0.1
    """The weight with which both heads are pulled to their joint prediction on the target."""
    consistency_from: Share = 0.6
    """The share of the steps after which that pull begins."""


class RMrNetSettings(SelfTraining, TwoHeaded):
    presets, implementation, first_stage = presets.RMRNET, "rmrnet:RMrNet", "mrnet"

    network: NetworkName = TWO_HEADS
    label_scales: Scales = (1.0, 1.25)
    min_certainty: Share = 0
    """Less certain pixels get no label. Its authors use 0.9 for SYNTHIA."""


class DacsSettings(Adapting):
    presets, implementation = presets.DACS, "dacs:Dacs"

    confidence: Share = 0.968
    """The probability that counts as sure."""
    average_decay: Share = 0.99
    """The decay of the moving average of the network, which labels the target's crops."""
    mix_jitter: float = Field(default=0.25, ge=0, le=0.5)
    """How far brightness, contrast, saturation and hue vary in the mixed image."""


METHODS: dict[str, type[TrainedSettings]] = {
    "source_only": TrainedSettings,
    "adaptsegnet": AdaptSegNetSettings,
    "cbst": CbstSettings,
    "mrkld": MrkldSettings,
    "mrnet": MrNetSettings,
    "rmrnet": RMrNetSettings,
    "dacs": DacsSettings,
}


def method_name(typed: object) -> str:
    with blamed_on("train"):
        return match_name(typed, METHODS, "training method")
