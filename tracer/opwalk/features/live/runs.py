"""Makes a recording ready to be shown."""

import re

from opwalk.base.recording import Recording
from opwalk.base.run import Run
from opwalk.features.live.parts import in_parts
from opwalk.features.live.rules import LiveRules
from opwalk.features.live.steps import build_steps
from opwalk.store.graph import Store


def join(recording: Recording, rules: LiveRules, store: Store | None = None) -> Run:
    """Without an index of the package that ran, the steps come from symbol names alone."""
    package = recording.framework
    if not store or store.package != package:
        wrong = [f"{store.trees[0].root} is not the source of {package}"] if store and package else []
        roots = build_steps(recording, rules, lambda frame: frame.plumbing)
        return Run(recording, (), in_parts(roots, rules), rules.nouns, tuple(wrong))
    joiner, source = rules.joiner(store, recording), store.sources[0]
    joiner.join(roots := build_steps(recording, rules, joiner.matcher.is_plumbing))
    run = Run(recording, store.trees, in_parts(roots, rules), rules.nouns)
    version = source.tree.version
    ours, theirs = (re.match(r"\d+(\.\d+)+", found or "") for found in (version, recording.version))
    if not (source.layout.marker and ours and theirs) or ours[0] == theirs[0]:
        return run
    versions = f"the source is version {version} but {package} {recording.version} ran"
    return run._replace(warnings=(f"{versions}, so lines and predictions may be wrong",))
