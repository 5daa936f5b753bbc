"""The short name under which a node is filed."""


def last_part(name: str) -> str:
    """`f` for `a::b::f`, `a.b.f` and the overload `a::f.default`."""
    _, is_cpp, rest = name.rpartition("::")
    return rest.partition(".")[0] if is_cpp else rest.rpartition(".")[2]
