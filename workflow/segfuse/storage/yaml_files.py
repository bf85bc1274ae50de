"""Reading the YAML that users write."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from segfuse.errors import SegfuseError, blamed_on

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with aliases written out

NULL, MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Text(str):
    """A value that knows the folder of its file, in case it turns out to be a relative path."""

    folder: Path = Path()
    is_quoted = False

    def typed(self) -> object:
        """A number or a truth value if it is written as one, for where no type is expected."""
        if not self.is_quoted:
            with suppress(ValueError):
                value = json.loads(self.lower())
                if isinstance(value, int | float):
                    return value
        return str(self)


def read_mapping(path: Path) -> dict[str, Any]:
    """Every value is `Text` or `None`: YAML would read a class named `no` or `010` as another."""
    with blamed_on(path):
        if path.stat().st_size > MAX_BYTES:
            raise SegfuseError(f"is larger than {MAX_BYTES:,} bytes. Is it the right file?")
        try:
            content = _Loader(path).get_single_data()
        except SegfuseError:
            raise
        except Exception as error:  # a value that belies its tag, as `!!int a`, can raise anything
            is_pasted = "\N{NO-BREAK SPACE}".encode() in path.read_bytes()
            hint = "\nIt holds no-break spaces. Retype them as plain ones." if is_pasted else ""
            raise SegfuseError(f"is not valid YAML in UTF-8: {error}{hint}") from None
        if not isinstance(content, dict):
            raise SegfuseError("expected lines of the form 'key: value'.")
    return content


class _Loader(yaml.SafeLoader):
    def __init__(self, path: Path):
        super().__init__(path.read_bytes())
        self.name = path.name
        self.folder = path.absolute().parent
        self.depth = 0
        self.sizes: dict[yaml.Node, int] = {}

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        is_plain = kind is yaml.ScalarNode and tag not in (NULL, MERGE)
        return self.DEFAULT_SCALAR_TAG if is_plain else tag

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise SegfuseError(f"is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        node = super().compose_node(parent, index)
        assert node is not None
        self.depth -= 1
        if parent is not None:
            self.sizes[parent] = self.sizes.get(parent, 1) + self.sizes.get(node, 1)
            if self.sizes[parent] > MAX_VALUES:
                raise SegfuseError(f"holds more than {MAX_VALUES:,} values. Use fewer aliases.")
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise SegfuseError(f"line {line}: '{key.value}' is given twice. Remove one.")
                seen.add(key.value)
                if key.tag != MERGE:  # a key is a name, even if it reads `null`
                    key.tag = self.DEFAULT_SCALAR_TAG
        return node

    def construct_text(self, node: yaml.ScalarNode) -> Text:
        text = Text(self.construct_scalar(node))
        if not node.style and ":\N{NO-BREAK SPACE}" in text:  # a key and its value, read as one
            line = node.start_mark.line + 1
            raise SegfuseError(f"line {line} holds no-break spaces. Retype them as plain ones.")
        text.folder, text.is_quoted = self.folder, bool(node.style)
        return text


_Loader.add_constructor(_Loader.DEFAULT_SCALAR_TAG, _Loader.construct_text)
