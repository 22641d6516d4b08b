base = Task(layers = [Dense(units = 4)], input = {"train": Text()})
first = Task(layers = [Dense(units = 1)]).layers[0]
sizes = [1, 2]
add_layer = base.layers.append

def make():
    return Dense(units = 2)
