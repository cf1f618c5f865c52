"""MkDocs hooks: the README is the site's first page, and links leave docs/ for no other file."""

import re
from pathlib import Path

from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"


def on_files(files, config):
    text = re.sub(r"\]\((?!docs/|http|#)", "](../", README.read_text(encoding="utf-8"))
    files.append(File.generated(config, "index.md", content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    markdown = markdown.replace("](../README.md", "](index.md")
    return re.sub(r"\[([^\[\]]*)\]\(\.\./[^)]*\)", r"\1", markdown)
