# ROOT and the tool chain for ./dev, which adds the Python libraries of pyproject.toml.
name: hepboost
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - root_base=6.40
  - ccache
  - cmake
  - cxx-compiler
  - ninja
  - nlohmann_json
  - pip
  - uv
