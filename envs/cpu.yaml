# conda env create --file envs/cpu.yaml
name: segfuse-cpu
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - pip
  - pip:
      - --constraint constraints.txt
      - ..
