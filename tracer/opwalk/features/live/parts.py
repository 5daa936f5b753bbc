"""Parts a lazy framework's run in two: what the code asked for, and the work that was done for it later."""

from opwalk.base.run import Step, walk
from opwalk.features.live.steps import StepRules


def in_parts(roots: list[Step], rules: StepRules) -> list[Step]:
    """The new roots, each with its part. Deferred work leaves whatever call happened to need its result."""
    if not (rules.parts and roots):
        return roots

    def is_deferred(step: Step) -> bool:
        return not step.node.plumbing and step.frame is not None and rules.is_deferred(step.frame)

    top = Step(roots[0].node, children=roots)
    deferred: list[Step] = []
    for _, step in list(walk([top], lambda step: step is top or not is_deferred(step))):
        deferred += [child for child in step.children if is_deferred(child)]
        step.children = [child for child in step.children if not is_deferred(child)]
    asked, deferred = top.children, sorted(deferred, key=lambda step: step.thread)
    for part, steps in zip(rules.parts, (asked, deferred), strict=True):
        for step in steps:
            step.part = part
    return [*asked, *deferred]
