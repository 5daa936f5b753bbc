"""`--links`. The remotes here are only names in a repository's settings; none is contacted."""

import io
import shutil
import socket
from pathlib import Path

import networkx
import pytest

import tiny
from opwalk.files.remotes import web_address
from opwalk.view.terminal import Terminal

KERNEL = "aten/src/ATen/native/cuda/BlendKernel.cu"


def kernel_url(cli, root):
    answer = cli("search", "blend_elements", "--src", root, "--links", "--format", "json").json()
    return answer["matches"][0]["url"]


@pytest.mark.parametrize(
    "remote",
    [
        "https://example.org/me/fork.git",
        "https://user:secret@example.org/me/fork/",
        "git@example.org:me/fork.git",
        "ssh://git@example.org:22/me/fork",
    ],
)
def test_a_link_names_the_remote_and_the_commit(cli, repository, git, commit, remote):
    git(repository, "remote", "add", "origin", remote)
    expected = f"https://example.org/me/fork/blob/{commit(repository)}/{KERNEL}#L3"
    assert kernel_url(cli, repository) == expected


@pytest.mark.parametrize("form", ["text", "json", "dot", "mermaid", "markdown"])
def test_every_format_takes_links_and_markdown_always_has_them(cli, repository, commit, form):
    url = f"https://github.com/pytorch/pytorch/blob/{commit(repository)}/{KERNEL}#L3"
    question = ("trace", "torch.blend", "--device", "cuda", "--src", repository, "--format", form)
    assert url in cli(*question, "--links").out
    assert (url in cli(*question).out) == (form == "markdown")


def test_graphml_takes_links(cli, repository):
    graph = networkx.parse_graphml(cli("export", "--src", repository, "--format", "graphml", "--links").out)
    assert kernel_url(cli, repository) in dict(graph.nodes(data="url")).values()


def test_an_edited_file_keeps_its_path_and_the_user_is_told(cli, repository):
    file = repository / KERNEL
    file.write_text("\n" + file.read_text())
    _, out, err = cli("trace", "torch.blend", "--device", "cuda", "--src", repository, "--links")
    assert f" {KERNEL}:4" in out
    assert "Blend.cpp#L4" in out
    assert "no link for 1 of the files" in err


def test_a_checkout_with_crlf_line_ends_is_not_edited(cli, repository):
    file = repository / KERNEL
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert kernel_url(cli, repository).endswith("#L3")


def test_a_tree_outside_git_or_untracked_in_it_has_no_links(cli, blend_tree, repository, git):
    git(repository, "remote", "add", "origin", "https://example.org/me/fork")
    assert kernel_url(cli, blend_tree) is None
    assert kernel_url(cli, tiny.write_framework(repository / "unpacked", tiny.BLEND)) is None


def test_a_tree_in_a_subfolder_is_linked_by_its_whole_path(cli, tmp_path, git, commit):
    root = tiny.write_framework(tmp_path / "mono/a (b)", tiny.BLEND)
    head = commit(root.parent)
    git(root, "remote", "add", "origin", "https://example.org/me/mono")
    assert kernel_url(cli, root) == f"https://example.org/me/mono/blob/{head}/a%20%28b%29/{KERNEL}#L3"


def test_a_repositorys_settings_cannot_make_us_run_a_program(cli, repository, git, tmp_path):
    (repository / ".gitattributes").write_text("* filter=own\n")
    for setting in ("core.fsmonitor", "filter.own.clean", "core.pager"):
        git(repository, "config", setting, f"touch {tmp_path}/ran #")
    (repository / KERNEL).touch()
    assert kernel_url(cli, repository)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh, which only reads its settings here")
@pytest.mark.parametrize(
    ("remote", "host"),
    [
        ("work:me/fork.git", "example.org"),
        ("git@example.org-home:me/fork", "example.org"),
        ("ssh://git@ssh.example.org:443/me/fork", "example.org"),
        ("git@code.example.org:me/fork", "code.example.org"),
        ("git@unknown:me/fork", None),
    ],
)
def test_an_ssh_name_becomes_the_web_host(tmp_path, monkeypatch, remote, host):
    settings = f"""
        #- .ssh/config
        Host work example.org-home
          HostName ssh.example.org
        Host code.example.org
          HostName 127.0.0.1
        Match exec "touch {tmp_path}/ran"
    """
    monkeypatch.setenv("HOME", str(tiny.write_tree(tmp_path, settings)))
    assert web_address(remote) == (host and f"https://{host}/me/fork")
    assert not (tmp_path / "ran").exists()


def test_a_sole_remote_of_any_name_and_a_submodules_own_are_used(cli, tmp_path, git, commit):
    root = tiny.write_framework(tmp_path / "outer", tiny.BLEND)
    inner = (root / KERNEL).parent
    inner_head, head = commit(inner), commit(root)
    git(root, "remote", "add", "upstream", "https://example.org/me/outer")
    git(inner, "remote", "add", "theirs", "short:inner")
    git(inner, "config", "url.https://example.org/them/.insteadOf", "short:")
    out = cli("trace", "torch.blend", "--device", "cuda", "--src", root, "--links").out
    assert f"https://example.org/me/outer/blob/{head}/aten/src/ATen/native/Blend.cpp#L4" in out
    assert f"https://example.org/them/inner/blob/{inner_head}/BlendKernel.cu#L3" in out


def test_a_terminals_file_link_names_the_host():
    terminal = Terminal(io.StringIO())
    terminal.colour = True
    assert f";;file://{socket.gethostname()}/a%20b#3\x1b" in terminal.link("x", Path("/a b"), 3)
