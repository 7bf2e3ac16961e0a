"""The rules of 500 as Numba kernels. Kernels check nothing: callers validate first."""
