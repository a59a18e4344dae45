site_name: paretoopt
site_description: The Pareto front of noisy options, from few samples, with a proved error rate.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., solvers]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
nav:
  - index.md
  - Guides:
      - new-problem.md
      - verify.md
      - first-experiment.md
      - test-set.md
      - designs.md
      - analyze.md
  - Experiments and data:
      - problems.md
      - noise.md
      - notes.md
      - learning.md
      - studies.md
      - command-line.md
      - tables.md
      - plots.md
  - Oracles and declarations:
      - oracle.md
      - language.md
      - gallery.md
      - complexity.md
      - backends.md
  - Evidence:
      - guarantees.md
      - samples.md
      - performance.md
  - Extending paretoopt:
      - architecture.md
      - new-backend.md
      - new-part.md
      - study-files.md
  - glossary.md
  - reference.md
