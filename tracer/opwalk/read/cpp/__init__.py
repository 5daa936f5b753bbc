"""Reads C++, CUDA, Objective-C++ and generator templates."""
