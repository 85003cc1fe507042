"""Writes docs/reference from the docstrings: `make docs`."""

from pathlib import Path

from taktline.services.reference import manual

folder = Path(__file__).with_name("reference")
folder.mkdir(exist_ok=True)
for name, text in manual().items():
    (folder / name).write_text(text, encoding="utf-8")
