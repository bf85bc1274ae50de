# What a job needs, for `--sdm conda`. torch comes from PyPI, since conda-forge's is older.
name: segfuse-cpu
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - pip:
      - huggingface_hub==2.10.0
      - imagecodecs==2027.1.1
      - jinja2==3.1.6
      - numba==0.68.1
      - numcodecs==0.18.0
      - numpy==2.5.5
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - pillow==13.1.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - rich==15.0.0
      - safetensors==0.8.0
      - scipy==1.18.1
      - tensorboardX==2.6.5
      - threadpoolctl==3.8.0
      - torch==2.16.0
      - transformers==5.27.1
      - zarr==3.5.0
variables:
  CUDA_VISIBLE_DEVICES: "-1"
