"""warpcount inside other tools: the pytest plugin and the CMake helper."""
