# Stops the target warpcount-gate before it runs the tests for nothing.
if(NOT EXISTS "${baseline}")
  message(FATAL_ERROR "There is no baseline ${baseline}. Build the target warpcount-baseline on the code to compare with.")
endif()
