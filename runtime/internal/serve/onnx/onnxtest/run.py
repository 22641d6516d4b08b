"""Runs the model in argv[1] on each set of inputs in the JSON on stdin."""

import json
import sys

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
dtypes = {"tensor(float)": np.float32, "tensor(int64)": np.int64}


def run(given):
    feed = {
        port.name: np.array(given[port.name]["Data"], dtypes[port.type]).reshape(given[port.name]["Shape"])
        for port in session.get_inputs()
    }
    results = zip(session.get_outputs(), session.run(None, feed))
    return {port.name: {"Shape": y.shape, "Data": y.ravel().tolist()} for port, y in results}


ports = session.get_inputs() + session.get_outputs()
report = {
    "Ports": {port.name: f"{port.type} {port.shape}" for port in ports},
    "Metadata": session.get_modelmeta().custom_metadata_map,
    "Outputs": [run(given) for given in json.load(sys.stdin)],
}
print(json.dumps(report))
