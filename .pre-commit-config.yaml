# The hooks run in the project's environment, so their versions are those that CI uses.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run --extra lint ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: uv run --extra lint ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
        require_serial: true
      - id: mypy
        name: mypy
        entry: uv run --extra lint mypy
        language: system
        files: ^sklearn_lowrank/
        pass_filenames: false
      - id: lint-imports
        name: import-linter
        entry: uv run --extra lint lint-imports
        language: system
        files: ^sklearn_lowrank/
        pass_filenames: false
