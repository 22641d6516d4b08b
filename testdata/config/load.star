load("lib/base.star", "base", "make")

experiment = base.copy()
experiment.layers.append(make().set(units = 3))
# shows: layers[1].units = 3
---
load("lib/base.star", "base")

experiment = base
# --set layers[0].units=5
# shows: layers[0].units = 5
---
load("lib/base.star", "base")
base.layers[0].units = 1  ### frozen; call copy\(\)
---
load("lib/base.star", "base")
base.layers += [Flatten()]  ### frozen; call copy\(\)
---
load("lib/base.star", "base")
base.input.pop("train")  ### frozen; call copy\(\)
---
load("lib/base.star", "base")
base.replace(Dropout, lambda d: d)  ### frozen; call copy\(\)
---
load("lib/base.star", "first")
first.set(units = 2)  ### frozen; call copy\(\)
---
load("lib/base.star", "add_layer")
add_layer(Flatten())  ### frozen; call copy\(\)
---
load("lib/base.star", "sizes")
sizes.append(3)  ### frozen; copy it first with list\(x\)
---
load("lib/base.star", "sises")  ### does not define "sises"; did you mean "sizes"
---
load("lib/base.star", "_private")  ### private to its file
---
load("lib/absent.star", "x")  ### ^1: cannot load .*absent.star:
---
load("lib/cycle_a.star", "a")  ### cycle_b.star:1:1: .*cycle_a.star -> .*cycle_b.star -> .*cycle_a.star$
---
load("lib/broken.star", "x")  ### broken.star:1:7: .*division by zero
