"""The `Inductor` and `DTensor` rows of every aten operator, against the tables in a running PyTorch.

python benchmarks/inductor_tables.py PYTHON [CHECKOUT]
"""

import json
import subprocess
import sys

from opwalk import installed_source, open_index

TRUTH = """
import json, torch, torch._inductor.compile_fx
from torch._inductor import decomposition, lowering
from torch.distributed.tensor import DTensor

def names(table):
    overloads = (each for each in table if isinstance(each, torch._ops.OpOverload))
    return {each.name() for each in overloads}

decomposed = names(decomposition.select_decomp_table())
lowered = names(op for op, kernel in lowering.lowerings.items() if kernel.__name__ != "handler")
tables = vars(DTensor._op_dispatcher.sharding_propagator)
sharded = {name for key in tables if key.endswith(("_funcs", "_rules")) for name in names(tables[key])}
fates = {}
for name in torch._C._dispatch_get_all_op_names():
    is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")
    later = "lowered" if name in lowered else "fallback"
    fate = "decomposed" if is_composite or name in decomposed else later
    fates[name] = fate, is_composite, name in sharded
print(json.dumps(fates))
"""


def share(label: str, hits: list[bool]) -> None:
    print(f"{label}: {sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})")


def main(python: str, checkout: str | None = None) -> None:
    truth = json.loads(subprocess.check_output([python, "-c", TRUTH]).splitlines()[-1])
    right, right_with_kernel, strategies_found, strategies_real = [], [], [], []
    with open_index(checkout or installed_source(python)) as index:
        for name, (fate, is_composite, is_sharded) in truth.items():
            named = index.meanings(name if "." in name else f"{name}.default")
            operator = next((node for node in named if node.qualified == name and node.file), None)
            if operator is None or not name.startswith("aten::"):
                continue
            rows = index.table(operator)[0].rows
            agrees = next(row.reason for row in rows if row.key == "Inductor") == fate
            has_strategy = any(row.key == "DTensor" for row in rows)
            right.append(agrees)
            right_with_kernel += [agrees] * (not is_composite)
            strategies_found += [has_strategy] * is_sharded
            strategies_real += [is_sharded] * has_strategy
            if not agrees:
                print(f"{name} is really {fate}")
    share("Inductor's fate", right)
    share("the same, without composites", right_with_kernel)
    share("DTensor's strategies found", strategies_found)
    share("DTensor rows that are real", strategies_real)


if __name__ == "__main__":
    main(*sys.argv[1:])
