summary: Python and pip from conda-forge, in a prefix that the user owns
kind: part
order: 60
token: py
version: required
version_pattern: '[0-9](\.[0-9]{1,3}){0,2}t?'
prefix: /opt/conda
owned: true
env: {ANACONDA_PYTHON_VERSION: "{version}", CONDA_PREFIX: "{prefix}", CONDA_DEFAULT_ENV: "{prefix}", CONDA_SHLVL: "1"}
paths: {PATH: ["{prefix}/bin"]}
instead: {distribution: python-venv}
