"""The doors to the engine: PettingZoo AEC, the batch, and single-seat Gymnasium."""
