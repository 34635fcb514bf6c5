"""Turns a GPU image's final LLVM IR into its twin: a host library that the simulator runs."""
