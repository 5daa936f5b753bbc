"""What can be checked here of other systems, and of the script that keeps CI from skipping tests."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# What `nm -p` prints on macOS: for an executable, plainly and with -C, and for an archive.
MACH_O_NM = """#!/bin/sh
case "$*" in
  "-p program") cat <<END
0000000100000500 t __ZN2at6nativeL9copy_implEv
0000000100000600 t __ZNSt3__16vectorIiE5clearEv
0000000100000700 t ___cyg_profile_func_enter
0000000100000800 t __ZZ4mainENK3\\$_0clEv
0000000100000000 T __mh_execute_header
                 U _write
END
  ;;
  "-p -C program") cat <<END
0000000100000500 t at::native::copy_impl()
0000000100000600 t std::__1::vector<int>::clear()
0000000100000700 t ___cyg_profile_func_enter
0000000100000800 t main::\\$_0::operator()() const
0000000100000000 T __mh_execute_header
                 U _write
END
  ;;
  *) printf '\\nlibreftensor.a(Copy.cpp.o):\\n0000000000000010 t __ZN2at6nativeL9copy_implEv\\n';;
esac
"""


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_functions_are_listed_from_mach_o(tmp_path):
    nm = tmp_path / "nm"
    nm.write_text(MACH_O_NM)
    nm.chmod(0o755)
    list_functions = runpy.run_path(ROOT / "engine/recorder/list_functions.py")["list_functions"]
    rows = [row for row in list_functions(nm, "program", ["libreftensor.a"]) if "\t_Z" in row]
    assert rows == ["500\t_ZN2at6nativeL9copy_implEv\tCopy.cpp\n"]


def test_windows_is_sent_to_wsl_by_every_way_in(tmp_path):
    # An editable install leaves CMake in the environment when the system has none.
    cmake = shutil.which("cmake") or Path(sys.executable).with_name("cmake")
    (tmp_path / "windows.cmake").write_text(f'set(CMAKE_HOST_WIN32 1)\ninclude("{ROOT}/CMakeLists.txt")')
    for result in (
        run(cmake, "-P", tmp_path / "windows.cmake"),
        run("make", "--dry-run", "-C", ROOT, "OS=Windows_NT"),
        run(sys.executable, "-c", "import sys; sys.platform = 'win32'; import opwalk.cli"),
    ):
        assert (result.returncode > 0, "WSL" in result.stderr) == (True, True), result.stderr
        assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("reason", "status"), [("set OPWALK_CORPUS", 1), ("a GPU is present", 0)])
def test_ci_refuses_a_skip_unless_the_hardware_forces_it(tmp_path, reason, status):
    report = tmp_path / "tests.xml"
    report.write_text(f'<testsuite><testcase name="t"><skipped message="{reason}"/></testcase></testsuite>')
    result = run(sys.executable, ROOT / ".ci/refuse_skips.py", report)
    assert (result.returncode, reason in result.stderr) == (status, bool(status))
