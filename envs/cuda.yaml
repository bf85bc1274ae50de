# conda env create --file envs/cuda.yaml
# On Linux, torch from PyPI brings its own CUDA libraries. The machine needs only the driver.
name: segfuse-cuda
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - ..
