"""Short digests, for names and for telling whether something has changed."""

# hashlib hands out this same class, but loads OpenSSL first, which takes a twentieth of a trace.
from _blake2 import blake2b


def digest(text: str, size: int = 10) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


def content_digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=12).digest()
