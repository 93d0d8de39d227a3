cmake_minimum_required(VERSION 3.25)

find_package(warpcount REQUIRED)  # before project(), so that it can supply nvcc

set(CMAKE_CUDA_ARCHITECTURES 90)
project(filters LANGUAGES CUDA)

add_executable(filters filters.cu)

enable_testing()
add_test(NAME scale COMMAND filters scale)
add_test(NAME smooth COMMAND filters smooth)

warpcount_add_gate(BUDGETS budgets.toml)
