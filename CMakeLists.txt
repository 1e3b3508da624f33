cmake_minimum_required(VERSION 3.25...4.1)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(hepboost VERSION ${version} LANGUAGES CXX)

set(HEPBOOST_TMVA AUTO CACHE STRING "Build the ROOT part: ON, OFF, or AUTO where ROOT has TMVA")
option(HEPBOOST_PYTHON "Build the Python module" OFF)
set(HEPBOOST_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()
set(CMAKE_INSTALL_RPATH ${origin} ${origin}/lib)

if(HEPBOOST_SANITIZE)
  add_compile_options(-fsanitize=${HEPBOOST_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${HEPBOOST_SANITIZE})
endif()

# Most of a file's compile time goes into headers, which a batch of files shares.
option(HEPBOOST_IN_BATCHES "Compile several files at once" ON)
set(in_batches UNITY_BUILD ${HEPBOOST_IN_BATCHES} UNITY_BUILD_BATCH_SIZE 9)

add_subdirectory(engine)

if(HEPBOOST_TMVA STREQUAL "AUTO")
  find_package(ROOT CONFIG QUIET COMPONENTS TMVA ROOTDataFrame)
elseif(HEPBOOST_TMVA)
  find_package(ROOT CONFIG REQUIRED COMPONENTS TMVA ROOTDataFrame)
endif()
if(ROOT_FOUND)
  add_subdirectory(tmva_ext)
endif()

if(HEPBOOST_PYTHON)
  add_subdirectory(python/bindings)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(hepboostConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(engine/hepboostConfig.cmake.in hepboostConfig.cmake @ONLY)
install(EXPORT hepboostTargets NAMESPACE hepboost:: DESTINATION lib/cmake/hepboost)
install(FILES ${PROJECT_BINARY_DIR}/hepboostConfig.cmake ${PROJECT_BINARY_DIR}/hepboostConfigVersion.cmake
        DESTINATION lib/cmake/hepboost)
