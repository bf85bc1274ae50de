# conda env create --file envs/cpu.yaml
name: segfuse-cpu
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pytorch-cpu=2.14.1
  - pip
  - pip:
      - --constraint constraints.txt
      - ..
