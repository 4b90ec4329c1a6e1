# The manual as a site. `.ci/run manual` builds it; see CONTRIBUTING.md.
site_name: roundonce
site_dir: target/site
use_directory_urls: false
strict: true
hooks: [.ci/manual_hooks.py]

# The hooks add the files that the pages link to outside docs/, under repository/.
nav:
  - Home: index.md
  - Start:
      - In a minute: repository/README.md
      - Python: start-python.md
      - Models: start-models.md
      - Rust and C: start-rust-and-c.md
  - Reference:
      - What is promised: [contract.md, compatibility.md, performance.md, glossary.md]
      - Expressions: [language.md, math.md, reductions.md, products.md, complex.md]
      - Python: [python.md, python-api.md, python-arrays.md, dask.md, differences.md]
      - PyTorch: [pytorch.md, pytorch-operations.md]
      - The command: [cli.md, recipes.md, models.md, diff.md, files.md]
      - Rust: [rust.md, kernels.md, kernel-operations.md, scalar.md, bf16.md]
      - C and C++: [c.md, cpp.md]
      - Processors and GPUs: [targets.md, gpus.md, cuda.md, cuda-header.md, opencl.md, amdgpu.md]
  - Internals:
      - architecture.md
      - ir.md
      - repository/CONTRIBUTING.md
      - repository/oracle/README.md
      - repository/bench/README.md
      - repository/fuzz/README.md
      - repository/CHANGELOG.md
not_in_nav: /repository/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.footer, content.code.copy, search.highlight, toc.integrate]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # Headings get the anchors that GitHub gives them.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            group_by_category: false
            heading_level: 3
            separate_signature: true
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_source: false
