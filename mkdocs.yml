# `mkdocs serve` shows the manual as a site, and `mkdocs build` writes it to site/.
site_name: krbench
strict: true
theme: readthedocs
hooks: [docs/site.py]
exclude_docs: "*.py*"
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            filters: ["!^_"]
