"""`rules`: the hand-written baseline, written as kernels over one view."""
