import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from opwalk_tui.document import Document
from opwalk_tui.panes.lines import wrap_points


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(" ab(,漢é", max_size=200), st.integers(8, 60))
def test_a_wrapped_line_fits_its_pane(line, width):
    indent, cuts = wrap_points(line, width)
    pieces = [line[start:end] for start, end in zip([0, *cuts], [*cuts, len(line)], strict=True)]
    assert cell_len(pieces[0]) <= width
    assert all(0 < cell_len(piece) <= width - indent for piece in pieces[1:])


@pytest.mark.parametrize(
    ("name", "opening", "closing", "role"),
    [
        ("a.cpp", "/* a", "*/", "comment"),
        ("a.cu", 'auto s = R"x(', ')x";', "literal"),
        ("a.py", '"""', '"""', "literal"),
    ],
)
def test_a_long_comment_or_string_is_highlighted_as_one(name, opening, closing, role):
    text = Document(name, ['f("/*");', opening, *["return 1"] * 40, closing, "return 1"])
    assert {span.style for span in text.line(35).spans} == {role}
    assert [span.style for span in text.line(44).spans] == ["keyword", "number"]
