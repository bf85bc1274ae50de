# yaml-language-server: $schema=../workflow/segfuse/config/schema.json
# The paper's whole experiment from GTA5 to Cityscapes. It has not been run at full scale:
# docs/paper.md says where the data goes, and what the authors report.
#
#   snakemake --cores all --configfile examples/gta5-cityscapes.yaml

output: ../runs/gta5-cityscapes
classes: cityscapes

source:
  images: ../data/gta5/images
  labels: ../data/gta5/labels
target:
  images: ../data/cityscapes/leftImg8bit/train
  labels: ../data/cityscapes/gtFine/train
validation:
  images: ../data/cityscapes/leftImg8bit/val
  labels: ../data/cityscapes/gtFine/val

teachers:  # Table S2. The first two start from one source-only network
  cbst: {train: cbst, preset: paper}
  mrkld: {train: mrkld, preset: paper, accumulate: 4}
  rmrnet: {train: rmrnet, preset: paper}
  dacs: {train: dacs, preset: paper}

fusion: {method: channel, policy: certainty, kernel: 13}

student:  # "Ours (Channel)"
  network: deeplabv3plus-drn-d-54
  weights: &drn ../data/drn_d_54-0e0534ff.pth
  preset: paper
  accumulate: 5
  start: {train: source_only}

probe:  # Algorithm S1
  network: deeplabv3plus-drn-d-54
  weights: *drn
  preset: paper
  accumulate: 5
  start: {train: source_only}
  images: 2975

students:
  # The baselines
  end: {objective: end}
  end2: {objective: end2}
  pixel: {fusion: pixel}

  # Table S3, in students.csv
  v2-resnet: {network: deeplabv2-resnet101}
  v2-drn: {network: deeplabv2-drn-d-54, weights: *drn}
  v2-mobilenet: {network: deeplabv2-mobilenetv2}
  v3-resnet: {network: deeplabv3plus-resnet101}
  v3-mobilenet: {network: deeplabv3plus-mobilenetv2}
  oracle-v2-resnet: {objective: oracle, network: deeplabv2-resnet101}
  oracle-v2-drn: {objective: oracle, network: deeplabv2-drn-d-54, weights: *drn}
  oracle-v2-mobilenet: {objective: oracle, network: deeplabv2-mobilenetv2}
  oracle-v3-resnet: {objective: oracle, network: deeplabv3plus-resnet101}
  oracle-v3-drn: {objective: oracle}
  oracle-v3-mobilenet: {objective: oracle, network: deeplabv3plus-mobilenetv2}

  # Table S4, in seeds.csv
  five-v2-resnet: {seeds: 5, early_stopping: false, network: deeplabv2-resnet101}
  five-v3-mobilenet: {seeds: 5, early_stopping: false, network: deeplabv3plus-mobilenetv2}
  five-v3-drn: {seeds: 5, early_stopping: false}
