"""What PyTorch's names say about whether code does an operator's work."""

import re
from functools import lru_cache

from opwalk.base.model import Node, NodeKind
from opwalk.base.names import last_part
from opwalk.frameworks.pytorch import terms

# Operators that prepare or move data for the operator that does the work.
_PREPARING = re.compile(
    r"_?copy_?|_copy_from\w*|_?to(_copy)?|type_as|contiguous|clone|fill_|zero_|resize\w*|set_|detach_?|item"
    r"|_unsafe_view|resolve_(conj|neg)|conj_physical_?|lift_fresh|scalar_tensor|\w+_like|new_\w+|_assert\w*"
    r"|\w*_check_\w*|record_stream|zeros|ones|empty\w*|full|(as_)?tensor"
)
_CHECKING = re.compile(r"(?<![a-z])(check|validate|verify)(?![a-z])|(Check|Validate|Verify)(?![a-z])")
# Below the operators: a loop here is bookkeeping, not the computation.
_LIBRARY_FOLDERS = re.compile(
    r"/(c10/|csrc/jit/|ATen/(core/|cpu/|templates/|Tensor|Parallel|Infer|Expand|Named))"
)
# Vendor calls that set the stage rather than compute.
_VENDOR_SETUP = re.compile(
    r"Get|Set(?!$)|Create|Destroy|Init|[Bb]uffer[Ss]ize|Synchronize|Event|Stream|Malloc|Memset|constantWith|Free|Occupancy"
    r"|^ncclGroup"
    r"|Handle|Error|Access|Descriptor|_config$|::check_|[aA]ttribute|Builder|_(get|set|init|queue|create|destroy|free|malloc)"
    r"|::(tensor|dims|desc|attr_t|memory|engine|stream)\b|::\w*(iterator|Iterator|_t|params)$"
    r"|::(make_|get|pair|tuple|plus|minus|equal_to|swap|device_ptr|cuda|raw_|detail|Sum|Max|Min|complex)"
)
# Of the messages that go to Apple's frameworks, the operations of a graph and what is put on the GPU's queue.
_OBJECTIVE_C_WORK = re.compile(
    r"(?!init|set|new|re(shape|interpret))\w+Tensors?$|encodeTo|copyFromBuffer|fillBuffer"
)
# In a condition, these mark an uncommon input.
_SPECIAL_CASES = re.compile(
    r"[sS]parse|[qQ]uantiz|isQInt|[nN]ested|is_mkldnn|kMkldnn|zerotensor|is_meta|kMeta|is_complex|isComplex"
    r"|is_conj|is_neg|has_names|[dD]imname|[fF]loat8|Empty\b|[sS]ubclass|[fF]unctorch|[fF]unctionalTensor"
    r"|[nN]umel(\(\))? (==|<=) [01]\b|[sS]izes?([(\[]\w*[)\]])? == 0|dim\(\) == 0|\b[a-zA-Z] == 0$"
    r"|[tT]racing|torch_function|is_scripting|_symbolic|is_compiling"
    r"|C10_MOBILE|[xX]nnpack|Winograd|Overrideable|[tT]unable|GradMode::is_enabled|UNLIKELY|aarch64|_WIN32|_MSC_VER|FBCODE"
)


def only_prepares(node: Node) -> bool:
    if node.kind == NodeKind.OPERATOR:
        return bool(_PREPARING.fullmatch(last_part(node.name)))
    return bool(_CHECKING.search(last_part(node.name)))


def is_operator_code(node: Node) -> bool:
    """As opposed to the libraries under it, such as TensorIterator and c10."""
    path = f"/{node.file}"
    is_below = _LIBRARY_FOLDERS.search(path) and "/native/" not in path
    return not (is_below or node.qualified.startswith(terms.TENSOR))


def vendor_computes(node: Node) -> bool:
    """To an extension on its own PyTorch is a library too, which mostly allocates and inspects for it."""
    if node.signature == "Objective-C":
        return _OBJECTIVE_C_WORK.match(node.name) is not None
    return node.signature != "PyTorch" and not _VENDOR_SETUP.search(node.name)


@lru_cache(maxsize=8192)
def is_special_case(text: str) -> bool:
    return _SPECIAL_CASES.search(text) is not None
