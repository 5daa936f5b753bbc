"""Puts what `explain` found into words: a summary, and sections that any front end can lay out."""

from opwalk.base.diagnosis import Answer, Diagnosis
from opwalk.base.explanation import Explanation
from opwalk.features.explain.sentences.code import code_words
from opwalk.features.explain.sentences.diagnosis import diagnosis_words


def worded(answer: Answer) -> Explanation:
    found = diagnosis_words(answer) if isinstance(answer, Diagnosis) else code_words(answer)
    filled = (part for part in found.sections if part.entries or part.table or part.graph)
    return found._replace(sections=tuple(filled), found=answer)
