site_name: sawtopic
site_description: Hierarchical and correlated topic models for Python and the command line
strict: true
use_directory_urls: false # so that the site also opens from disk

theme:
  name: readthedocs
  highlightjs: false # it would load scripts from the network
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Getting started:
      - Installation: index.md
      - tutorial.md
      - glossary.md
      - choosing.md
      - command-line.md
      - python.md
  - Data:
      - inputs.md
      - exports.md
      - preprocessing.md
      - selecting.md
      - encoders.md
  - Models:
      - hierarchical.md
      - short-texts.md
      - correlated.md
      - neural.md
      - scale.md
  - Results:
      - report.md
      - labels.md
      - editing.md
      - editor.md
      - covariates.md
      - stm.md
      - metrics.md
      - validation.md
      - codebook.md
  - API reference:
      - reference/corpus.md
      - reference/models.md
      - reference/topic-model.md
      - reference/report.md
      - reference/analysis.md
      - reference/metrics.md
      - reference/plots.md
      - reference/export.md
      - reference/errors.md
  - Background:
      - methods.md
      - model-file.md
      - benchmarks.md
      - Published claims: claims.md
      - Comparison with other libraries: peers.md
      - development.md
