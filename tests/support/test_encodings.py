"""A file's encoding follows from its bytes by rule. Statistical detection misreads short files."""

import pytest

from war_env.support import files


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('title = "caf€"\n', "utf-8"),
        ('title = "café"\n', "utf-8-sig"),
        ("# cafÅ\nA K / Q J", "cp1252"),
        ("A♠ K♥ / Q♦ J♣", "utf-16"),
        ("A♠ K♥ / Q♦ J♣", "utf-16-le"),
        ("A♠ K♥ / Q♦ J♣", "utf-16-be"),
    ],
)
def test_a_short_file_is_read_as_it_was_written(text, encoding, tmp_path):
    path = tmp_path / "short.txt"
    path.write_bytes(text.encode(encoding))
    assert files.read_text(path, limit=100) == text
