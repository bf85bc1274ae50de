# yaml-language-server: $schema=workflow/segfuse/config/schema.json
# The built-in example. It needs no data set: its street scenes are synthetic.
# For your own data, write a config like it: docs/config.md explains every key.

output: results  # relative paths start at the folder of this file
classes: scenes  # a built-in set (cityscapes, synthia, scenes), or a list of names

# `scenes:` draws that many images with their labels. With your own data, give two folders:
#   target:
#     images: leftImg8bit/train
#     labels: gtFine/train
source: {scenes: 200}     # at noon: what the teachers learn from
target: {scenes: 100}     # at dusk: the images to label. Their labels only score the result
validation: {scenes: 40}  # at dusk: held out, to score the student

# These three are trained here. Teachers that you have already look like this (docs/teachers.md):
#   older: {predictions: preds/older, classes: cityscapes, class_map: {wall: building}}
#   cbst: {checkpoint: cbst.pth, network: crst}
#   mine: {model: mine.onnx, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
teachers:
  coarse:  # another network, too coarse for thin things
    train: source_only
    network: deeplabv2-mobilenetv2
    epochs: 4
    batch: 4
    colour_jitter: 0.7
    class_balance: 0.5
    rare_crops: 0
  near:  # learns from close-ups
    train: source_only
    epochs: 6
    batch: 4
    crop: 64
    zoom: [1, 2]
    colour_jitter: 0.7
    rare_crops: 0
    dropout: true
    seed: 1
  balanced:  # cares most about rare classes
    train: source_only
    epochs: 3
    batch: 4
    colour_jitter: 0.4
    class_balance: 0.8
    rare_crops: 0
    dropout: true
    seed: 2

fusion:
  method: channel  # channel | weighted | pixel | mean
  policy: auto     # auto | certainty | agreement | oracle | random | a teacher | a mapping | a file
  kernel: 13       # the window that settles conflicts between classes

judge: {patches: 432}  # fewer than the default, since these images are tiny

compare: [pixel, mean, weighted, oracle]  # other ways to fuse, which are only scored

student:  # null for labels only
  network: deeplabv3plus-mobilenetv2
  epochs: 8
  batch: 4
