"""What symbol names mean in MLX."""

import re
import string

from opwalk.features.live import naming

# The thunk that runs a queued lambda. The lambda is inlined into it, so it is all that shows of most kernels.
TASK_THUNK = "_ZNSt17_Function_handler"
TASK = re.compile(r"std::_Function_handler<void \(\), (?:std::_Bind<)?(.*\{lambda.*)>::_M_invoke\(")
EVALUATION = re.compile(r"mlx::core::(?!UnaryPrimitive|Synchronizer)[\w:]+::eval_(cpu|gpu)")
# An op takes the stream that it is to run on.
TAKES_STREAM = "std::variant<std::monostate, mlx::core::Stream"
TAKES_DATA = re.compile(r"mlx::core::array&|\*")
PLUMBING = re.compile(
    r"(std|__gnu_cxx|nanobind|fmt|ThreadPool)(::|$)|.*::~|operator (new|delete)"
    r"|mlx::core::(array|SmallVector|Event|Fence|Device|Dtype|TypeToDtype|BufferCache|UnaryPrimitive|Synchronizer)\b"
    r"|mlx::core::(allocator|scheduler|env|detail|simd|cpu|gpu)::|mlx::core::(async_)?eval(_impl)?$"
    r"|mlx::core::(to_stream|default_stream|default_device|issubdtype|promote_types|is_main_thread)$"
)
# These are called by most ops and evaluations, and most often do nothing.
HELPERS = re.compile(
    r"mlx::core::(astype|check_\w+|broadcast\w*|set_\w+_output_data|collapse_contiguous_dims)$"
)


def _all_but(kept: str, start: str) -> list[str]:
    """The prefixes that cover every name with that start, except those that begin with `kept`."""
    letters = string.ascii_letters + string.digits + "_"
    return [
        kept[:at] + other for at in range(len(start), len(kept)) for other in letters if other != kept[at]
    ]


_STANDARD = "_ZNS"
UNRECORDED = (
    *(prefix for prefix in naming.UNRECORDED if prefix != _STANDARD),
    *_all_but(TASK_THUNK[: len("_ZNSt17_F")], _STANDARD),
    "_ZN8nlohmann",
)
