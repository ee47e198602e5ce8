"""Finds the runbooks and deployment files, which a wheel carries inside the package."""

from pathlib import Path

RUNBOOKS = Path("docs/runbooks.md")

_PACKAGE = Path(__file__).parent


def bundled_folder() -> Path:
    """In a checkout it is the repository's root."""
    return _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
