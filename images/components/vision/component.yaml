summary: OpenCV and libavcodec
kind: step
order: 32
packages:
  default: [libavcodec-dev, libopencv-dev]
env: {INSTALLED_VISION: "yes"}
version: optional
labels_first: '.*[0-9]'
