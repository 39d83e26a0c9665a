"""What commands return."""

import html
import os
from pathlib import Path
from typing import Any

from .errors import Error


class Result(dict[str, Any]):
    """A command's JSON object, whose keys are attributes at any depth. It prints as text."""

    text = ""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the result has no {name!r}; it has {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __bool__(self) -> bool:
        """Is false for a check that failed, and when empty."""
        return len(self) > 0 and bool(self.get("passed", True))

    def __repr__(self) -> str:
        return self.text.rstrip() or super().__repr__()


class Report(str):
    """A page of HTML, which a notebook shows."""

    def save(self, path: "str | os.PathLike[str]") -> None:
        """Replaces a page, but no other kind of file."""
        file = Path(path)
        if (
            file.is_file()
            and file.stat().st_size > 0
            and file.suffix.lower() not in (".html", ".htm")
        ):
            with file.open("rb") as old:
                if b"<html" not in old.read(256):
                    raise Error(
                        f"{str(file)!r} exists, and is not an HTML page", "name another file"
                    )
        file.write_text(self, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles from the notebook's.
        style = "width: 100%; height: 80vh; border: 0"
        # A bare fragment would lead the frame to the notebook's own address.
        page = self.replace('href="#', 'href="about:srcdoc#')
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'

    def __repr__(self) -> str:
        return f"<lifc.Report of {len(self):,} characters>"
