load("@lingo//models/resnet.star", "resnet")
load("@lingo//models/unet.star", "unet")
load("@lingo//models/vit.star", "vit")
load("lenet5.star", lenet5 = "experiment")

features = [
    DepthwiseConv2D(kernel = 3, stride = 2, multiplier = 4, dilation = 2),
    Sequential(layers = unet(widths = [4, 8], norm = "group", upsample = "bilinear")),
    ConvTranspose2D(filters = 4, kernel = 3, stride = 2, padding = 1, output_padding = 1, groups = 2),
] + resnet(depths = [1, 1], widths = [4, 8], stem_width = 4, groups = 2, stochastic_depth = 0.5)[:-1] + [Upsample()]

experiment = Classifier(
    input = lenet5.input,
    layers = features + vit(patch = 4, width = 8, depth = 1, heads = 2),
    num_classes = 10,
    train = Train(max_steps = 2, learning_rate = 0.01),
)
experiment.input.train.batch_size = 4
