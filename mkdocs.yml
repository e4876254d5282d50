site_name: jaxseq
site_description: Pointer networks and actor-critic sequence models in pure-functional JAX
use_directory_urls: false  # So that site/index.html works with no server.

nav:
  - Getting started: index.md
  - Solve my file:
      - Solving a file: solving.md
      - Input files: files.md
      - Searches: search.md
      - How the shipped solvers work: solvers.md
      - Job shops: shops.md
  - Train a paper's model:
      - Training: training.md
      - Hulls, tours and knapsacks: experiments.md
      - Spelling and translation: text.md
  - Pretrained Transformers: pretrained.md
  - Bring my own:
      - Concepts: concepts.md
      - Your own problem: your-own-problem.md
      - Graphs: graphs.md
      - Your own network or algorithm: extending.md
  - Run on a cluster:
      - Devices and hosts: devices.md
      - Saved models and export: saved-models.md
  - Check the results:
      - Evaluating a model: evaluating.md
      - The papers' results: results.md
      - The shipped solvers' results: solver-results.md
      - Speed and memory: performance.md
      - The papers, line by line: papers.md
  - Architecture: architecture.md
  - API reference:
      - jaxseq: api/index.md
      - problems: api/problems.md
      - networks: api/networks.md
      - decoding: api/decoding.md
      - algorithms: api/algorithms.md
      - search: api/search.md
      - training: api/training.md
      - pretrained: api/pretrained.md
      - rl: api/rl.md
      - metrics: api/metrics.md
      - reference: api/reference.md
      - labels: api/labels.md
      - files: api/files.md
      - tasks: api/tasks.md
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
