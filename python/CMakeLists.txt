# The package is put together in this folder of the build, where the tests import it.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

sources_in(bindings .)
nanobind_add_module(whyvec_python STABLE_ABI NB_SUPPRESS_WARNINGS ${bindings})
set_target_properties(whyvec_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY whyvec)
target_compile_definitions(whyvec_python PRIVATE WHYVEC_VERSION="${PROJECT_VERSION}" NB_DOMAIN=whyvec)
target_link_libraries(whyvec_python PRIVATE whyvec_app)
target_link_options(whyvec_python PRIVATE -Wl,--exclude-libs,ALL)
target_compile_options(whyvec_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)  # It misreads variants.
target_compile_options(nanobind-static-abi3 PRIVATE -w)

file(GLOB modules CONFIGURE_DEPENDS whyvec/*.py whyvec/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/whyvec)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${CMAKE_CURRENT_BINARY_DIR}/whyvec/${name} SYMBOLIC)
endforeach()
set(stub ${CMAKE_CURRENT_BINARY_DIR}/whyvec/_core.pyi)
add_custom_command(TARGET whyvec_python POST_BUILD BYPRODUCTS ${stub}
  COMMAND Python::Interpreter -m nanobind.stubgen -q -i ${CMAKE_CURRENT_BINARY_DIR} -m whyvec._core -o ${stub})

install(TARGETS whyvec_python LIBRARY DESTINATION whyvec COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS whyvec_cli RUNTIME DESTINATION whyvec/bin COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${modules} ${stub} DESTINATION whyvec COMPONENT python EXCLUDE_FROM_ALL)
