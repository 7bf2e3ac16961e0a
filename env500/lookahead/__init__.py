"""Looking ahead from a view: imagining the other seats, and trying moves on sampled deals."""
