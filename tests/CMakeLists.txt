find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_library(whyvec_testing STATIC fixtures.cc model.cc oracle.cc planted_world.cc)
target_compile_definitions(whyvec_testing PUBLIC WHYVEC_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(whyvec_testing PUBLIC whyvec GTest::gmock)

# The tests themselves take longer to optimise than to run.
add_compile_options($<$<CONFIG:Release>:-O1>)

# These link no file readers, so that they pack small for a GPU host.
add_library(whyvec_device_suite OBJECT gpu/devices_test.cc)
target_link_libraries(whyvec_device_suite PUBLIC whyvec_testing GTest::gtest_main)
add_executable(whyvec_device_tests)
target_link_libraries(whyvec_device_tests PRIVATE whyvec_device_suite)
gtest_discover_tests(whyvec_device_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

# The emulator's open_gpu() keeps the library's from being linked.
add_library(whyvec_emulator OBJECT gpu/emulator.cc gpu/emulated_warp.cc)
target_link_libraries(whyvec_emulator PRIVATE whyvec faiss)
add_executable(whyvec_emulated_tests gpu/emulated_test.cc)
target_link_libraries(whyvec_emulated_tests PRIVATE whyvec_emulator whyvec_device_suite)
gtest_discover_tests(whyvec_emulated_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_PREFIX emulator. TEST_FILTER -*/cpu)
add_executable(whyvec_emulated_bench EXCLUDE_FROM_ALL ../bench/programs/over_fetch.cc)
target_link_libraries(whyvec_emulated_bench PRIVATE whyvec_emulator whyvec_bench_tasks faiss)

sources_in(unit compute concepts storage query engine ingest)
add_executable(whyvec_tests ${unit} real_items.cc)
target_compile_definitions(whyvec_tests PRIVATE ${whyvec_definitions})
target_link_libraries(whyvec_tests PRIVATE whyvec_testing whyvec_files GTest::gtest_main hwy::hwy Eigen3::Eigen)
gtest_discover_tests(whyvec_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

# It replaces calls of the C library, so it is a program of its own.
add_executable(whyvec_crash_tests crash/crash_test.cc crash/faults.cc)
set_target_properties(whyvec_crash_tests PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(whyvec_crash_tests PRIVATE whyvec_testing whyvec_files ${CMAKE_DL_LIBS})
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/cli/stores/format-1.tar.xz DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/format-1)
target_compile_definitions(whyvec_crash_tests PRIVATE WHYVEC_FORMAT_1_STORE="${CMAKE_CURRENT_BINARY_DIR}/format-1/store.wv")
gtest_discover_tests(whyvec_crash_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

add_executable(whyvec_fuzz EXCLUDE_FROM_ALL fuzz/parsers.cc)
target_link_libraries(whyvec_fuzz PRIVATE whyvec_files)
target_link_options(whyvec_fuzz PRIVATE -fsanitize=fuzzer)

# ./dev test installs what these need.
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
if(WHYVEC_PYTHON)
  file(GLOB scripts CONFIGURE_DEPENDS */test_*.py)
endif()
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/.cache/tests-env/bin/python -m pytest -q -rs -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES COST 1000 ENVIRONMENT
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1;WHYVEC=$<TARGET_FILE:whyvec_cli>;WHYVEC_CUDA=${WHYVEC_CUDA};PYTHONPATH=${PROJECT_SOURCE_DIR}:${PROJECT_BINARY_DIR}/python")
endforeach()
set_tests_properties(test_encoders test_geo_models PROPERTIES COST 2000)
if(WHYVEC_PYTHON)
  set_tests_properties(test_photo_search PROPERTIES COST 3000)
endif()
