"""The devices that a condition mentions."""

import re
from functools import lru_cache

from opwalk.frameworks.pytorch.query import vocabulary


@lru_cache(maxsize=8192)
def devices_named(text: str) -> frozenset[str]:
    return frozenset(device for device, words in vocabulary.DEVICE_WORDS.items() if re.search(words, text))
