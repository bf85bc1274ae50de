# yaml-language-server: $schema=../workflow/segfuse/config/schema.json
# Trains six teachers on the built-in scenes, five of them adapted from noon to dusk, then fuses
# and distils them. docs/adaptation.md explains the methods and their keys.
#
#   snakemake --cores all --configfile examples/adaptation.yaml

output: ../runs/adaptation
classes: scenes

source: {scenes: 200}
target: {scenes: 100}
validation: {scenes: 40}

teachers:
  source_only: {train: source_only, network: twoheads-mobilenetv2, steps: 300, batch: 4}
  dacs: {train: dacs, network: twoheads-mobilenetv2, steps: 300, batch: 4}

  # At their published widths, the discriminators would cost more than the network.
  adaptsegnet: {train: adaptsegnet, steps: 300, batch: 4, discriminator_width: 16}
  rmrnet:
    train: rmrnet
    start: {train: mrnet, steps: 300, batch: 4, discriminator_width: 8}
    steps: 150
    batch: 4

  cbst: &self_training
    train: cbst
    start: source_only
    steps: 150
    batch: 4
    source_share: [0.3, 0, 0.3]  # the published 3% would be six images
    label_scales: 1              # these images are too small to shrink
  mrkld: {<<: *self_training, train: mrkld}

judge: {patches: 432}  # fewer than the default, since these images are tiny

compare: [pixel, mean, weighted, oracle]

student:
  network: twoheads-mobilenetv2
  size: 256x192  # twice the images' size, to follow edges more finely than the labels do
  crop: 128x96
  steps: 800
  batch: 4
  class_balance: 0  # the teachers' class weights have widened thin things already
  rare_crops: 0
