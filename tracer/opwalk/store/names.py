"""The short name under which a node is filed."""

from opwalk.base.model import Node


def last_part(name: str) -> str:
    """`copy_` for `at::native::copy_`, `torch.Tensor.copy_` and `aten::copy_.default`."""
    _, is_cpp, rest = name.rpartition("::")
    return rest.partition(".")[0] if is_cpp else rest.rpartition(".")[2]


def simple_name(node: Node) -> str:
    """A structured kernel goes by the name in its macro, not by `impl`."""
    return last_part(node.name)
