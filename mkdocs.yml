site_name: jaxseq
site_description: Pointer networks and actor-critic sequence models in pure-functional JAX
use_directory_urls: false  # So that site/index.html works with no server.

nav:
  - Getting started: index.md
  - Concepts:
      - The four parts: concepts.md
      - Searches: search.md
      - A problem or network of your own: your-own-problem.md
      - Extending the core: extending.md
      - The papers, line by line: papers.md
  - Experiments:
      - Training: training.md
      - Tours and knapsacks by actor-critic: combinatorial.md
      - The Attention Model, POMO and later algorithms: attention.md
      - Pointer Networks: pointer-networks.md
      - Hulls and triangulations of any size: geometry.md
      - Spelling and translation: text.md
      - Tours of any size: reconstruction.md
      - Improvement search and routing: improvement.md
      - Devices, hosts and preemption: devices.md
  - Command line and files:
      - The commands: command-line.md
      - Solving and evaluating: solving.md
      - Files and limits: files.md
  - Results: results.md
  - Performance: performance.md
  - Architecture: architecture.md
  - API reference:
      - jaxseq: api/index.md
      - problems: api/problems.md
      - networks: api/networks.md
      - decoding: api/decoding.md
      - algorithms: api/algorithms.md
      - search: api/search.md
      - training: api/training.md
      - rl: api/rl.md
      - metrics: api/metrics.md
      - reference: api/reference.md
      - labels: api/labels.md
      - files: api/files.md
      - plots: api/plots.md
      - runs: api/runs.md
      - types: api/types.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
extra_css: [manual.css]

markdown_extensions:
  - toc:
      permalink: true
      # The anchors that a code host makes, so that the same links work there.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: public  # The names in a module's `__all__`.
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
