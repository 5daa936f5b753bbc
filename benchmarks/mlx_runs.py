"""Runs described calls on an MLX wheel, and counts the `eval_cpu` functions that ran and are in their traces.

usage: python benchmarks/mlx_runs.py PYTHON SOURCE [-v]
"""

import argparse
from functools import partial

from opwalk.api import running
from opwalk.api.workspace import Workspace
from opwalk.base.recording import Request

CALLS = (
    "f32[32, 64] + f32[64]",
    "f16[8, 8] * 2",
    "f32[8, 8] / i32[8, 8]",
    "f32[4, 16, 32] @ f32[32, 8]",
    "f32[32] @ f32[32]",
    "f32[8, 8][1:3, 0]",
    "f32[8, 8][i32[3]]",
    "f32[8, 16].T.reshape(4, 32)",
    "f32[8, 16].astype(mx.bfloat16)",
    "mx.softmax(f32[32, 128], axis=-1)",
    "mx.softmax(f32[32, 128], axis=0)",
    "mx.mean(f32[32, 16], axis=1)",
    "mx.var(f32[32, 16], axis=0, keepdims=True)",
    "mx.logsumexp(f32[4, 64], axis=-1)",
    "mx.argmax(f32[4, 64], axis=-1)",
    "mx.cumsum(f32[64])",
    "mx.sort(f32[8, 64])",
    "mx.topk(f32[8, 64], 4)",
    "mx.where(b8[8, 8], f32[8, 8], 0.0)",
    "mx.clip(f32[8, 8], 0, 1)",
    "mx.concatenate([f32[2, 8], f16[3, 8]])",
    "mx.pad(f32[4, 4], 2)",
    "mx.tril(f32[8, 8])",
    "mx.take_along_axis(f32[8, 8], i32[8, 2], axis=1)",
    "mx.einsum('ij,jk->ik', f32[4, 8], f32[8, 2])",
    "mx.random.normal((4, 8))",
    "mx.fft.rfft(f32[4, 64])",
    "mx.linalg.norm(f32[8, 8])",
    "mx.linalg.qr(f32[8, 8])",
    "mx.linalg.solve(f32[8, 8], f32[8, 2])",
    "mx.quantize(f32[64, 64])",
    "mx.fast.rope(f32[1, 4, 8, 16], 16, traditional=False, base=10000.0, scale=1.0, offset=0)",
    "mx.fast.scaled_dot_product_attention(f32[1, 4, 8, 16], f32[1, 4, 8, 16], f32[1, 4, 8, 16], scale=0.25)",
    "nn.Linear(16, 4)(f32[8, 16])",
    "nn.Conv2d(3, 8, 3)(f32[2, 16, 16, 3])",
    "nn.LayerNorm(16)(f32[8, 16])",
    "nn.Embedding(100, 16)(i32[4, 8])",
    "nn.MaxPool2d(2)(f32[2, 8, 8, 3])",
    "nn.GELU()(f32[8, 16])",
    "nn.losses.cross_entropy(f32[8, 10], i32[8])",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("source")
    parser.add_argument("-v", "--verbose", action="store_true")
    args = parser.parse_args()
    workspace = Workspace.of(args.source)
    index, record = workspace.snapshot(), partial(running.record, workspace=workspace)
    found = ran_in_all = sure_ran = sure_in_all = results = 0
    for call in CALLS:
        trial = running.try_call(index, Request(call, python=args.python), record, device="cpu")
        frames, graph = trial.recording.frames, trial.prediction
        assert graph.evaluated
        shown = {node.qualified for node in graph.nodes.values() if node.name.endswith("::eval_cpu")}
        # The linker gives functions with identical code one address, so a frame may be any of them.
        evaluations = [
            {f.qualified, *f.aliases} for f in frames if f.name == "eval_cpu" and f.key is not None
        ]
        ran = {name for names in evaluations for name in names & shown or {min(names)}}
        certain = {graph.nodes[edge.target].qualified for edge in graph.edges if edge.certain} & shown
        found, ran_in_all = found + len(ran & shown), ran_in_all + len(ran)
        sure_ran, sure_in_all = sure_ran + len(certain & ran), sure_in_all + len(certain)
        results += graph.result == trial.result
        if args.verbose and (ran - shown or certain - ran or graph.result != trial.result):
            print(f"{call}: not shown {sorted(ran - shown)}; did not run {sorted(certain - ran)}")
            print(f"    said {graph.result}, gave {trial.result} {trial.recording.message}")
    print(f"{len(CALLS)} calls; ran and shown {found}/{ran_in_all}", end="; ")
    print(f"shown as certain and ran {sure_ran}/{sure_in_all}; results right {results}/{len(CALLS)}")


if __name__ == "__main__":
    main()
