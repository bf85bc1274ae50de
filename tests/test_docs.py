"""The reference and the JSON Schema follow the types, and the docs' links lead somewhere."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

from projects import ROOT
from segfuse.config.json_schema import json_schema
from segfuse.config.loading import load_config
from segfuse.config.reference import SECTIONS, reference
from segfuse.errors import SegfuseError

SCHEMA_FILE = ROOT / "workflow/segfuse/config/schema.json"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONFIGS = [ROOT / "config.yaml", *sorted(ROOT.glob("examples/*.yaml"))]
LEAST = {
    "classes": "scenes",
    "source": {"scenes": 2},
    "target": {"scenes": 2},
    "teachers": {"a": {"train": "source_only"}},
}


@pytest.fixture(scope="module")
def schema():
    return json.loads(json_schema())


@pytest.fixture(scope="module")
def faults(schema):
    validator = Draft7Validator(schema)
    return lambda config: [fault.message for fault in validator.iter_errors(config)]


@pytest.mark.parametrize(
    ("file", "generate"), [(ROOT / "docs/config.md", reference), (SCHEMA_FILE, json_schema)]
)
def test_generated_files_are_up_to_date(file, generate):
    is_current = file.read_text() == generate()  # pytest would take long over the difference
    assert is_current, "run `make docs`"


def test_every_field_has_a_docstring():
    assert not [(it.heading, key.name) for it in SECTIONS for key in it.keys if not key.meaning]


def test_the_reference_has_every_key_of_the_schema(schema):
    sections = [schema, *schema["definitions"].values()]
    described = {key for section in sections for key in section["properties"]}
    assert described == set(re.findall(r"^\| `(\w+)` \|", reference(), re.M))
    tabled = {section.settings.__name__ for section in SECTIONS}
    assert schema["definitions"].keys() - tabled == {"Inference"}  # whose keys a checkpoint has


def test_the_schema_is_valid_and_has_plain_descriptions(schema):
    Draft7Validator.check_schema(schema)
    assert schema["properties"]["output"]["description"] == "Where the outputs go."


def test_the_stated_default_of_output_is_the_real_one(schema, tmp_path):
    (file := tmp_path / "config.yaml").write_text(yaml.safe_dump(LEAST))
    assert load_config([file], {}).output == tmp_path / schema["properties"]["output"]["default"]


@pytest.mark.parametrize("file", CONFIGS, ids=lambda it: it.name)
def test_the_examples_name_the_schema_and_suit_it(file, faults):
    text = file.read_text()
    named = text.splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert (file.parent / named).resolve() == SCHEMA_FILE.resolve()
    assert not faults(yaml.safe_load(text))


def test_camvid_suits_the_schema(test_data, faults):
    assert not faults(yaml.safe_load((test_data / "data/camvid.yaml").read_text()))


def test_the_yaml_in_the_docs_suits_the_schema(faults):
    text = "".join(page.read_text() for page in PAGES)
    blocks = "".join(re.findall(r"^```yaml\n(.*?)^```", text, re.M | re.S))
    # One at a time, since a block may show several values of one key.
    sections = re.findall(r"^\w+:.*\n(?:[ #].*\n|\n)*", blocks, re.M)
    assert len(sections) > 10
    for section in sections:
        assert not faults(LEAST | yaml.safe_load(section)), section


def teacher(keys):
    return f"teachers: {{a: {{train: source_only}}, b: {{{keys}}}}}"


RIGHT = [
    "student: null",
    "student: {size: 1024x512, crop: 64, dropout: 0.3, class_balance: released, weights: null}",
    "student: {crop: whole, fusion: pixel, start: a}",
    "student: {fusion: {kernel: 5}, start: {steps: 5}}",
    "students: {same: null, more: {seeds: [1, 7]}}",
    "seeds: 5",
    "probe: {}",
    "fusion: {policy: a}",
    "compare: [released, {kernel: 5}]",
    "compare: {pixel: null, other: mean}",
    "cluster: {account: 42, gpu_partition: null}",
    teacher("predictions: p, classes: 3, class_map: {0: road, 1: null}"),
    teacher("predictions: p, classes: [road, sky]"),
    teacher("predictions: p, classes: 'road,sky'"),
    teacher("factory: 'json:loads', arguments: {a: [1]}, mean: 0.5, std: [1, 1, 1], output: 0"),
    teacher("train: rmrnet, label_scales: 1, start: {discriminator_width: 8}"),
    teacher("train: cbst, start: {train: dacs, confidence: 0.9}, inference: {scales: [1, 2]}"),
]
WRONG = [
    "teacher: {}",
    "teachers: {}",
    "classes: cityscape",
    "classes: 256",
    "target: {labels: l}",
    "target: {image: i}",
    "fusion: pixel",
    "fusion: {method: chanel}",
    "fusion: {kernel: 4}",
    "fusion: {policy: [a]}",
    "compare: [pixl]",
    "compare: {mine: {kernal: 5}}",
    "student: {epoch: 3}",
    "student: {epochs: 0}",
    "student: {seeds: 3}",
    "student: {network: deeplab}",
    "student: {size: [1024, 512]}",
    "student: {crop: half}",
    "student: {dropout: 0.95}",
    "student: {class_balance: 2}",
    "student: {zoom: [1]}",
    "students: {more: {epoch: 3}}",
    "seeds: [1, 1]",
    "cluster: {account: a b}",
    teacher("classes: 3"),
    teacher("predictions: p, train: dacs"),
    teacher("predictions: p, flip: true"),
    teacher("predictions: p, layout: first"),
    teacher("factory: json"),
    teacher("factory: 'json:loads', mean: [0.5, 0.5]"),
    teacher("factory: 'json:loads', scales: []"),
    teacher("steps: 3"),
    teacher("train: dac"),
    teacher("train: dacs, gan: vanilla"),
    teacher("train: cbst, start: {confidence: 0.9}"),
]


@pytest.mark.parametrize("change", RIGHT + WRONG)
def test_the_schema_and_segfuse_agree(change, faults, tmp_path):
    config = LEAST | yaml.safe_load(change)
    (file := tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    if change in RIGHT:
        assert not faults(config)
        load_config([file], {})
    else:
        assert faults(config)
        with pytest.raises(SegfuseError):
            load_config([file], {})


def without_code_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", without_code_blocks(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_resolves():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", without_code_blocks(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
