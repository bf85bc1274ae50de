# conda env create --file envs/cpu.yaml
name: segfuse-cpu
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --extra-index-url https://download.pytorch.org/whl/cpu
      - --constraint constraints.txt
      - ..
