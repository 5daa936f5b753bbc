"""The engine beside NumPy on 10 million contiguous floats, with recording off. The target is 2x or less."""

import timeit
from collections.abc import Callable

import numpy as np

import reftensor as rt

SIZE = 10_000_000
ROUNDS = 30


def compare(name: str, engine: Callable[[], object], numpy: Callable[[], object]) -> None:
    # Alternating the two exposes both to the same noise.
    rounds = [(timeit.timeit(engine, number=1), timeit.timeit(numpy, number=1)) for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"{name:8} reftensor {ours * 1e3:6.2f} ms   NumPy {theirs * 1e3:6.2f} ms   {ours / theirs:.2f}x")


def main() -> None:
    a, b = np.random.default_rng(0).random((2, SIZE), dtype=np.float32)
    out = np.zeros_like(a)
    x, y, z = rt.tensor(a), rt.tensor(b), rt.tensor(out)
    compare("add", lambda: x + y, lambda: a + b)
    compare("add_", lambda: z.add_(x), lambda: np.add(out, a, out=out))
    compare("clone", x.clone, a.copy)
    compare("copy_", lambda: z.copy_(x), lambda: np.copyto(out, a))


if __name__ == "__main__":
    main()
