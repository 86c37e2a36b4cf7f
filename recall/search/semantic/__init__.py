"""Search by meaning, with a local model. Only `model` and `vectors` can be imported without the semantic extra."""
