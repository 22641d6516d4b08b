"""The net of lenet5_student.star, taught by a trained lenet5.star.

First train the teacher, in this folder: `lingo train lenet5.star --logdir runs/lenet5`.
"""

load("lenet5.star", lenet5 = "experiment")
load("lenet5_student.star", alone = "experiment")

experiment = Distillation(
    name = "lenet5_distilled",
    input = alone.input,
    teacher = lenet5.copy(input = {}, train = None),
    teacher_from = WarmStart(source = "runs/lenet5"),
    student = alone.copy(input = {}, train = None),
    temperature = 4.0,
    distillation_loss_weight = ConstantSchedule(value = 0.5),
    train = alone.train,
)
