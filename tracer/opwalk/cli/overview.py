"""What `--help` says of each command, grouped and ordered as in the manual."""

# For each command, its summary and the arguments of an example.
_GROUPED_HELP = {
    "Follow a call": {
        "trace": ("show the route from a call or a name to its kernels", "'f32[2, 3] @ f32[3, 4]'"),
        "callers": ("show the Python names that reach a function or kernel", "copy_kernel_cuda"),
        "table": ("show an operator's kernel for each dispatch key", "add.Tensor --device cuda"),
        "search": ("look up a name, forgiving typos", "cholsky"),
        "show": ("print a name's source", "copy_impl"),
        "browse": ("open the terminal explorer, as plain `opwalk` does", "Tensor.to --device cuda"),
        "run": ("run a call or some code, and show what really ran", "'f32[2, 3] @ f32[3, 4]'"),
    },
    "Explain an error": {
        "explain": ("explain an error, a log, a kernel's name, a type or a line", "- --src ~/pytorch"),
    },
    "Read a profile": {
        "profile": ("show where a trace or a script spends its time", "trace.json --src ~/pytorch"),
    },
    "Change PyTorch": {
        "affected": ("list the operators and tests that reach changed code", "--since main --src ~/pytorch"),
        "diff": ("compare operators and routes with another version", "--against main --src ~/pytorch"),
        "coverage": ("list the operators that a device has and lacks", "--device mps --src ~/pytorch"),
    },
    "Write an extension": {
        "check": ("find what would fail to build, load or run", "--src ."),
    },
    "Set up an editor": {
        "lsp": ("start a language server, for editors", "--src ~/pytorch"),
        "mcp": ("start a Model Context Protocol server, for coding agents", "--src ~/pytorch"),
    },
    "Learn, and set up": {
        "tour": ("take a guided tour of the bundled engine", "4"),
        "source": ("fetch the PyTorch source that matches the installed wheel", "get"),
        "index": ("refresh the index now, and list what it leaves out", "--src ~/pytorch"),
        "export": ("write the whole call graph", "--format graphml"),
        "completion": ("print a shell completion script", "bash"),
    },
}
COMMAND_HELP = {name: said for group in _GROUPED_HELP.values() for name, said in group.items()}

_OPENING_HELP = """\
usage: opwalk COMMAND [OPTION ...]

Follow a call from its Python name to the kernel.
"""
_CLOSING_HELP = """
Commands read the checkout that you stand in, or else a small bundled engine.
Add `--src DIR` for another checkout, or `--installed` for the installed PyTorch.
`opwalk COMMAND --help` gives a command's options, and `opwalk --version` the version.

Try: opwalk trace 'f32[2, 3] @ f32[3, 4]' --device cuda
"""


def overview() -> str:
    width = max(map(len, COMMAND_HELP))
    lines = []
    for title, group in _GROUPED_HELP.items():
        lines += ["", f"{title}:"]
        lines += [f"  {name:{width}}  {summary}" for name, (summary, _) in group.items()]
    return _OPENING_HELP + "".join(f"{line}\n" for line in lines) + _CLOSING_HELP
