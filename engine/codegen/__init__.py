"""Turns native_functions.yaml and derivatives.yaml into C++. Run at build time: `python -m codegen OUT`."""
