# Lets a program outside this folder include "common/flags.hpp" and its neighbours.
examples_include = include_directories('.')
