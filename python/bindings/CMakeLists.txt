find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(_core PROPERTIES ${in_batches})
target_link_libraries(_core PRIVATE hepboost)
target_compile_definitions(_core PRIVATE HEPBOOST_VERSION="${PROJECT_VERSION}")
install(TARGETS _core LIBRARY DESTINATION .)

# A sanitised module cannot be imported without its runtime preloaded.
if(NOT HEPBOOST_SANITIZE)
  nanobind_add_stub(core_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION .)
endif()
