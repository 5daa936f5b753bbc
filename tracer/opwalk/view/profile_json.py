"""A profile's JSON (docs/json.md)."""

from opwalk.base.profile import TABLES, KernelTime, Line, LineTime, ModuleTime, OperatorTime, Profile, Stage
from opwalk.view.json_format import JsonObject, document, edge_json, node_json
from opwalk.view.profile_rows import Choice, Item, entries, share

_EVERYTHING = Choice()


def profile_json(profile: Profile, choice: Choice = _EVERYTHING) -> str:
    tables = {
        name: [
            _row(profile, entry.item)
            for entry in entries(profile, name, choice.match, choice.sort)[: choice.top]
        ]
        for name in ([choice.by] if choice.by else TABLES)
    }
    return document(
        profile.trees,
        title=profile.title,
        clock=profile.clock,
        microseconds=round(profile.microseconds, 3),
        backward=round(profile.backward, 3),
        **tables,
        notes=profile.notes,
        status=profile.status,
        message=profile.message,
    )


def _row(profile: Profile, item: Item) -> JsonObject:
    time = {"microseconds": item.microseconds, "share": share(profile, item.microseconds)}
    return {
        name: round(value, 4) if type(value) is float else value
        for name, value in (_fields(item) | time).items()
    }


def _fields(item: Item) -> JsonObject:
    fields: JsonObject = item._asdict()
    match item:
        case ModuleTime():
            return {"module": item.path[-1]} | fields
        case LineTime():
            return fields | _line(item.line)
        case OperatorTime():
            fields = {"operator": fields.pop("name")} | fields
        case KernelTime(generated=Line(file, line)):
            fields["generated"] = {"file": file, "line": line}
    cited = {"source": item.source and item.source._asdict(), "route": [*map(_stage, item.route)]}
    return fields | _line(item.line) | cited


def _line(line: Line | None) -> JsonObject:
    file, number, function, is_exact, text = line or (None, None, None, False, "")
    return {"file": file, "line": number, "function": function, "exact": is_exact, "text": text}


def _stage(stage: Stage) -> JsonObject:
    return node_json(stage.node) | {"edge": stage.edge and edge_json(stage.edge)}
