# conda env create --file envs/cpu.yaml
# torch comes from PyPI, since conda-forge's is older. It is kept off any GPU.
name: segfuse-cpu
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - ..
variables:
  CUDA_VISIBLE_DEVICES: "-1"
