"""`"neural-1"`: the inputs of the first shipped networks. Weights depend on every byte of it."""
