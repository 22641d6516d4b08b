name: lenet5
input:
  train:
    cls: IdxImages
    images: data://fashion-mnist/train-images-idx3-ubyte.gz
    labels: data://fashion-mnist/train-labels-idx1-ubyte.gz
    shape: [28, 28, 1]
    num_samples: 60000
    batch_size: 256
  test:
    cls: IdxImages
    images: data://fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: data://fashion-mnist/t10k-labels-idx1-ubyte.gz
    shape: [28, 28, 1]
    num_samples: 10000
    batch_size: 256
layers:
  - {cls: Conv2D, filters: 20, kernel: 5, activation: relu}
  - {cls: MaxPool, size: 2}
  - {cls: Conv2D, filters: 50, kernel: 5, activation: relu}
  - {cls: MaxPool, size: 2}
  - {cls: Flatten}
  - {cls: Dense, units: 300, activation: relu}
num_classes: 10
train:
  max_epochs: 5
  learner:
    learning_rate: 0.001
    optimizer: {cls: Adam}
