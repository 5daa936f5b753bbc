"""A YAML list of mappings, with the line of every key and within the documented limits."""

from typing import NamedTuple

import yaml

from opwalk.base import limits
from opwalk.base.errors import InputError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Item(NamedTuple):
    """A value and where its key stands. A scalar has `text`, a mapping `fields`, a list `items`."""

    line: int
    end_line: int
    text: str
    fields: dict[str, "Item"]
    items: list["Item"]

    def get(self, key: str) -> str | None:
        return self.fields[key].text or None if key in self.fields else None

    def flag(self, key: str) -> bool:
        return (self.get(key) or "").lower() in ("true", "yes", "on")

    def words(self, key: str) -> tuple[str, ...]:
        """A list, whether written as one or with commas."""
        value = self.fields.get(key)
        written = [item.text for item in value.items] or value.text.split(",") if value else []
        return tuple(word.strip() for word in written if word.strip())


def read_entries(path: str, text: str) -> list[Item]:
    try:
        document = _compose(path, text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}:{line}: broken YAML: {error.problem} {error.context or ''}".strip()
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: broken YAML: {' '.join(str(error).split())}") from None
    if document.text or document.fields:
        raise InputError(f"{path}:{document.line}: expected a list of entries, each starting with '- '")
    for entry in document.items:
        if not entry.fields:
            raise InputError(f"{path}:{entry.line}: expected an entry of 'key: value' lines")
    return document.items


def _compose(path: str, text: str) -> Item:
    """Built from parser events, so that depth is checked before it costs anything and aliases are shared."""
    stack: list[tuple[Item, list[Item], bool, str | None]] = [(Item(1, 1, "", {}, []), [], False, None)]
    anchors: dict[str | None, Item] = {}
    # An alias counts as much as what it repeats, since readers will go through it again.
    size, starts, sizes = 0, [], {}
    for event in yaml.parse(text, Loader=_LOADER):
        size += 1
        line = event.start_mark.line + 1 if event.start_mark else 1
        if len(stack) > limits.YAML_DEPTH:
            raise InputError(f"{path}:{line}: the YAML nests more than {limits.YAML_DEPTH} deep")
        if size > limits.YAML_SIZE:
            raise InputError(
                f"{path}:{line}: with its aliases, the YAML is larger than {limits.YAML_SIZE >> 20} MiB"
            )
        if isinstance(event, yaml.ScalarEvent):
            last_line = event.end_mark.line + (event.end_mark.column > 0) if event.end_mark else line
            item = anchors[event.anchor] = Item(line, max(last_line, line), event.value, {}, [])
            sizes[event.anchor] = len(event.value)
            size += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"{path}:{line}: broken YAML: no anchor named {event.anchor}")
            item = anchors[event.anchor]._replace(line=line, end_line=line)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            starts.append(size)
            stack.append(
                (Item(line, line, "", {}, []), [], isinstance(event, yaml.MappingStartEvent), event.anchor)
            )
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            opened, children, is_mapping, anchor = stack.pop()
            item = anchors[anchor] = _collection(opened, children, is_mapping)
            sizes[anchor] = size - starts.pop()
        else:
            continue
        stack[-1][1].append(item)
    documents = stack[0][1]
    if len(documents) > 1:
        raise InputError(f"{path}:{documents[1].line}: expected one YAML document, found a second")
    return documents[0] if documents else stack[0][0]


def _collection(opened: Item, children: list[Item], is_mapping: bool) -> Item:
    item = opened._replace(end_line=children[-1].end_line if children else opened.line)
    if not is_mapping:
        return item._replace(items=children)
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.text == "<<":
            item.fields.update(value.fields | item.fields)
        else:
            item.fields[key.text] = value if value.line == key.line else value._replace(line=key.line)
    return item
