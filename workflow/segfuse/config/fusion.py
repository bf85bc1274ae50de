"""The sections `fusion` and `compare`."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import NonNegativeInt

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, blamed_on
from segfuse.labelling.methods import METHODS
from segfuse.labelling.options import PRESETS, FusionOptions
from segfuse.names import find_name, match_keys, match_name
from segfuse.needs import Need
from segfuse.policies.choice import POLICIES, PolicySetting, named_policy
from segfuse.policies.files import parse_policy
from segfuse.settings import one_of

SHORTHANDS = {
    **{name: {"method": name} for name in METHODS},
    **{name: {"policy": name} for name in POLICIES},
    **{name: {"preset": name} for name in PRESETS},
}


class FusionSettings(FusionOptions):
    method: Annotated[str, one_of(METHODS, "fusion method")] = "channel"
    """`channel`, `weighted`, `pixel` or `mean`."""
    policy: PolicySetting = "auto"
    """For `channel`: `auto`, `certainty`, `agreement`, `oracle`, `random`, a teacher,
    `{class: teacher}` or a file that holds such a mapping."""
    preset: Annotated[str, one_of(PRESETS, "preset")] | None = None
    """`released` sets `kernel`, `fill`, `outsiders` and `min_certainty` [as the authors' code
    does](fusion.md#options). Keys that you give override it."""
    seed: NonNegativeInt = 0
    """For the judge's sample, and for the policy `random`."""

    @classmethod
    def completed(cls, keys: dict[str, Any]) -> dict[str, Any]:
        preset = find_name(str(keys.get("preset")), PRESETS)
        method = find_name(str(keys.get("method", "channel")), METHODS)
        return PRESETS[preset].get(method, {}) | keys if preset and method else keys

    def needs(self, teachers: int, has_probes: bool = False) -> Need:
        """Unless full students are the probes, the certainties come with the verdict."""
        needs = METHODS[self.method].needs(self)
        if Need.POLICY in needs and (named := named_policy(self.policy, teachers)):
            needs |= named.needs
        if Need.CERTAINTY in needs and not has_probes:
            return needs & ~Need.CERTAINTY | Need.VERDICT
        return needs


def with_policy_read(given: object, classes: Classes, teachers: Collection[str]) -> object:
    if not isinstance(given, dict):
        return given
    fusion = match_keys(given, FusionSettings.model_fields, "key")
    if "policy" in fusion:
        with blamed_on("policy"):
            fusion["policy"] = parse_policy(fusion["policy"], classes, teachers)
    return fusion


def read_variants(given: object, classes: Classes, teachers: Collection[str]) -> dict[str, object]:
    """A list of variants, which are named after their settings, or a mapping of names to them."""
    if isinstance(given, dict):
        named = list(given.items())
    elif isinstance(given, list | None):
        named = [(_name(each), each) for each in given or []]
    else:
        raise SegfuseError("expected a list such as [pixel, weighted], or 'name: settings' lines.")
    variants: dict[str, object] = {}
    for name, variant in named:
        if name in variants:
            raise SegfuseError(f"'{name}' is given twice. Remove one, or name them.")
        if not isinstance(variant, dict):
            variant = SHORTHANDS[_shorthand(name if variant is None else variant)]
        with blamed_on(name):
            variants[name] = with_policy_read(variant, classes, teachers)
    return variants


def _name(variant: object) -> str:
    if isinstance(variant, dict):
        return " ".join(f"{key}={value}" for key, value in variant.items()) or "default"
    return _shorthand(variant)


def _shorthand(typed: object) -> str:
    return match_name(typed, SHORTHANDS, "method, policy or preset")
