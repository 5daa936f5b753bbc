"""Git remotes' addresses, without the secrets that they may hold, and as pages on the web."""

import os
import re
import shutil
from pathlib import Path

# A web address's whole user part, any other's password, and a query, where some hosts take a token.
_SECRETS = (
    (re.compile(r"((?:https?|ftps?|file)://)(?:[^/\s]*|[^/:\s]*:(?!\d+/)\S*)@", re.IGNORECASE), r"\1"),
    (re.compile(r"(://[^/:@\s]*):[^/\s]*@"), r"\1@"),
    (re.compile(r"(https?://[^?\s]*)\?[^\s'\"]*", re.IGNORECASE), r"\1"),
)
# https://host/owner/name.git, ssh://git@host:22/owner/name or git@host:owner/name.git
_REMOTE = re.compile(
    r"(?:https?://(?P<web>[\w.-]+(?::\d+)?)/|(?:[\w+]+://)?(?:[^/@]*@)?(?P<ssh>\w[\w.-]*)(?::\d+/|:/?|/))"
    r"(?P<path>[\w.~-][\w.~/-]*?)(?:\.git)?/?"
)
_PUBLIC_HOST = re.compile(r"(?:(?:alt)?ssh\.(?=.*\.))?([\w.-]+\.[A-Za-z]+)")
_SSH_SECONDS = 5
_ADDRESS = re.compile(r"^\s*url = \"?(.*?)\"?$", re.MULTILINE)


def without_credentials(text: str) -> str:
    for secret, rest in _SECRETS:
        text = secret.sub(rest, text)
    return text


def web_address(remote: str) -> str | None:
    found = _REMOTE.fullmatch(without_credentials(remote)) if ":" in remote else None
    if not found:
        return None
    host = found["web"] or _web_host(_ssh_host(found["ssh"])) or _web_host(found["ssh"])
    return f"https://{host}/{found['path']}" if host else None


def _web_host(host: str) -> str | None:
    """Forges serve SSH on port 443 under a name of its own, such as ssh.github.com."""
    found = _PUBLIC_HOST.fullmatch(host)
    return found[1] if found else None


def _ssh_host(alias: str) -> str:
    """What the user's SSH settings make of a name. With no look-up and no shell, nothing is contacted."""
    import subprocess

    settings = os.path.expanduser("~/.ssh/config")
    chosen = ["-F", settings] if os.path.isfile(settings) else []
    try:
        done = subprocess.run(
            ["ssh", "-G", *chosen, "-o", "CanonicalizeHostname=no", "--", alias],
            env={**os.environ, "SHELL": shutil.which("false") or os.devnull},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SSH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return alias
    found = re.search(r"^hostname (\S+)", os.fsdecode(done.stdout), re.MULTILINE)
    return found[1] if found else alias


def forget_credentials(checkout: Path) -> None:
    """Rewrites the files in which git keeps a remote's address as it was given."""
    for file in (checkout / ".git/config", checkout / ".git/FETCH_HEAD"):
        text = _text(file)
        if (clean := without_credentials(text)) != text:
            file.write_text(clean, "utf-8", "surrogateescape")


def fetched_from(checkout: Path) -> str | None:
    found = _ADDRESS.search(_text(checkout / ".git/config"))
    return found[1] if found else None


def fetched_commit(checkout: Path) -> str:
    return _text(checkout / ".git/HEAD").strip()


def _text(file: Path) -> str:
    return file.read_text("utf-8", "surrogateescape") if file.is_file() else ""
