"""Record the C++ calls that the engine makes. Private: `opwalk run` is its only user.

Between `start(path)` and `stop()`, each event is appended to `path` as one line of JSON, by one
unbuffered write, so a process that dies loses nothing. The file is opened for appending: a caller may
add lines of its own, and they land in order. Reading needs only a JSON parser.

Every line has `event`, `thread` (a small integer) and `time` (`time.monotonic_ns()`).

| `event`     | Further fields                                                                           |
|-------------|------------------------------------------------------------------------------------------|
| `start`     | `format` (1), `module` (path of the binary), `base`, `emulated` (CUDA)                   |
| `enter`     | `address`: a function's first instruction; MODULE.functions names `address - base`       |
| `exit`      | `address`; also written, perhaps late, when an exception unwinds the frame               |
| `dispatch`  | `operator` (`aten::add.Tensor`), `key` (`CPU`), `registered` (the key or alias key that  |
|             | the kernel was registered for), `redispatch` (bool), `tensors` (the tensor arguments)    |
| `result`    | `tensors`: what the operator returned; absent if it threw                                |
| `stub`      | `name` (`copy_stub`), `key` (`CPU` or `CUDA`); the next `enter` is the chosen kernel     |
| `copy`      | `bytes`, `source` and `destination` (devices)                                            |
| `launch`    | `grid`, `block`, `device`, `emulated`; the next `enter` is the `__global__` function     |
| `truncated` | `limit`: that many events were written, and nothing more will be                         |

A tensor is `{"shape": [2, 3], "dtype": "float32", "device": "cuda:0"}`.

`enter` and `exit` come from the compiler's instrumentation; recorder/list_functions.py writes the names.
The other events describe the innermost open frame of their thread: for `dispatch` and `result` that is
`at::_ops::NAME::call` or `::redispatch`. Lambdas, functors, accessors, c10/, the dispatcher, the standard
library and pybind11 are not recorded. Only the first thread of an emulated kernel is recorded.
"""

import os

from reftensor import _C

DEFAULT_EVENT_LIMIT = 2_000_000


def start(path: str | os.PathLike[str], event_limit: int = DEFAULT_EVENT_LIMIT) -> None:
    """Raises RuntimeError if `path` cannot be opened or a recording is already running."""
    _C._recorder_start(os.fsencode(path), event_limit)


def stop() -> None:
    _C._recorder_stop()
