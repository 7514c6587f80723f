"""The EduGage dataset's formats: reading its raw release, and writing what the authors' code reads."""

from engagekit.sync.formats.edugage.published import as_published
from engagekit.sync.formats.edugage.session import read_session

__all__ = ["as_published", "read_session"]
