# warpcount's CMake helper. Call find_package(warpcount REQUIRED) before project().
#
# If no nvcc is on the PATH and none was named, it makes the one from warpcount's `nvcc` extra the CUDA compiler.
# warpcount_add_gate() adds the targets warpcount-baseline and warpcount-gate.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "warpcount's helper needs CMake 3.20 or later.")
endif()
cmake_policy(VERSION 3.20)

find_program(WARPCOUNT_EXECUTABLE warpcount HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED)

function(_warpcount_provide_nvcc)
  set(toolkit "${CMAKE_BINARY_DIR}/warpcount/cuda")
  if(NOT CMAKE_CUDA_COMPILER STREQUAL "${toolkit}/bin/nvcc")
    find_program(_warpcount_nvcc nvcc NO_CMAKE_SYSTEM_PATH)
    set(on_path "${_warpcount_nvcc}")
    unset(_warpcount_nvcc CACHE)
    if(on_path OR CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
      return()
    endif()
  endif()
  execute_process(
    COMMAND "${WARPCOUNT_EXECUTABLE}" cmake --toolkit "${toolkit}"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint ERROR_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(STATUS "${complaint}")
  else()
    set(CMAKE_CUDA_COMPILER "${toolkit}/bin/nvcc" CACHE FILEPATH "The CUDA compiler" FORCE)
  endif()
endfunction()
_warpcount_provide_nvcc()

# warpcount_add_gate([BASELINE file] [BUDGETS file] [MAX_INCREASE name=amount...]
#                    [RUN_OPTIONS option...] [CTEST_OPTIONS option...])
function(warpcount_add_gate)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "BASELINE;BUDGETS" "MAX_INCREASE;RUN_OPTIONS;CTEST_OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT (arg_BUDGETS OR arg_MAX_INCREASE))
    message(FATAL_ERROR "warpcount_add_gate needs BUDGETS or MAX_INCREASE, as in MAX_INCREASE spills=0. "
                        "Its other keywords are BASELINE, RUN_OPTIONS and CTEST_OPTIONS.")
  endif()
  set(folder "${CMAKE_BINARY_DIR}/warpcount")
  file(MAKE_DIRECTORY "${folder}")
  if(NOT arg_BASELINE)
    set(arg_BASELINE "${folder}/baseline.json")
  endif()
  cmake_path(ABSOLUTE_PATH arg_BASELINE)
  set(WARPCOUNT_BASELINE "" CACHE FILEPATH "A baseline to use in place of the project's own")
  if(WARPCOUNT_BASELINE)
    set(arg_BASELINE "${WARPCOUNT_BASELINE}")
  endif()

  list(TRANSFORM arg_MAX_INCREASE PREPEND --max-increase= OUTPUT_VARIABLE budgets)
  set(budget_text "${arg_MAX_INCREASE}")
  if(arg_BUDGETS)
    cmake_path(ABSOLUTE_PATH arg_BUDGETS)
    list(APPEND budgets "--budgets=${arg_BUDGETS}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${arg_BUDGETS}")
    file(READ "${arg_BUDGETS}" file_text)
    string(REGEX REPLACE "#[^\n]*" "" file_text "${file_text}")
    string(APPEND budget_text "${file_text}")
  endif()
  # Predicting takes longer than counting, so it is done only for a budget that needs it.
  if(budget_text MATCHES "time\"? *=|max-slowdown|gpu__time_duration")
    list(APPEND arg_RUN_OPTIONS --time)
  endif()

  set(run "${WARPCOUNT_EXECUTABLE}" run --memory --compact ${arg_RUN_OPTIONS} -o "${folder}/tests.json" --
          "${CMAKE_CTEST_COMMAND}" --test-dir "${CMAKE_BINARY_DIR}" --output-on-failure
          "$<$<BOOL:$<CONFIG>>:-C$<SEMICOLON>$<CONFIG>>" ${arg_CTEST_OPTIONS})
  set(common WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)
  add_custom_target(warpcount-baseline
    COMMAND ${run}
    COMMAND "${CMAKE_COMMAND}" -E copy "${folder}/tests.json" "${arg_BASELINE}.new"
    COMMAND "${CMAKE_COMMAND}" -E rename "${arg_BASELINE}.new" "${arg_BASELINE}"
    COMMAND "${CMAKE_COMMAND}" -E echo "Saved the baseline as ${arg_BASELINE}"
    COMMENT "Saving a baseline of the tests' kernels"
    ${common})
  add_custom_target(warpcount-gate
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${folder}/gate.md" "${folder}/gate.html"
    COMMAND "${CMAKE_COMMAND}" "-Dbaseline=${arg_BASELINE}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RequireBaseline.cmake"
    COMMAND ${run}
    COMMAND "${WARPCOUNT_EXECUTABLE}" diff "${arg_BASELINE}" "${folder}/tests.json" ${budgets}
            -o "${folder}/gate.md" -o "${folder}/gate.html"
    COMMENT "Comparing the tests' kernels with the baseline"
    ${common})
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _warpcount_prepare_targets "${CMAKE_SOURCE_DIR}")
endfunction()

# Once every target is known: both of ours build them first, and their kernels get line information.
function(_warpcount_prepare_targets directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  get_property(directory_is_excluded DIRECTORY "${directory}" PROPERTY EXCLUDE_FROM_ALL)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|INTERFACE_LIBRARY")
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-lineinfo>")
      get_target_property(is_excluded ${target} EXCLUDE_FROM_ALL)
      if(NOT is_excluded AND NOT directory_is_excluded)
        add_dependencies(warpcount-baseline ${target})
        add_dependencies(warpcount-gate ${target})
      endif()
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _warpcount_prepare_targets("${subdirectory}")
  endforeach()
endfunction()
