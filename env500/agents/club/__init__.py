"""`rules`: a good club player, written as kernels over one view."""
