find_package(Threads REQUIRED)
# The build that pip installs has the headers alone, in a folder of its own.
find_path(NLOHMANN_JSON_HEADERS nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

# Without contraction to FMA, every instruction set rounds alike and so trains the same model.
set(flags -O3 -Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-stack-protector)
if(HEPBOOST_SANITIZE)
  list(APPEND flags -O1) # Instrumented code takes far longer to optimise.
endif()

add_library(hepboost SHARED ${sources})
set_target_properties(hepboost PROPERTIES EXPORT_NAME engine ${in_batches})
target_compile_features(hepboost PUBLIC cxx_std_20)
target_compile_options(hepboost PRIVATE ${flags})
target_compile_definitions(hepboost PRIVATE HEPBOOST_VERSION="${PROJECT_VERSION}")
target_include_directories(hepboost PRIVATE src PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                       $<INSTALL_INTERFACE:include>)
target_include_directories(hepboost SYSTEM PRIVATE ${NLOHMANN_JSON_HEADERS})
target_link_libraries(hepboost PRIVATE Threads::Threads)

# Compiles src/kernels once more, in the namespace hepboost::<name>.
function(add_instruction_set name vector_bytes)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE include src)
  target_compile_definitions(kernels_${name} PRIVATE HEPBOOST_ISA=${name} HEPBOOST_VECTOR_BYTES=${vector_bytes})
  target_compile_options(kernels_${name} PRIVATE ${flags} ${ARGN})
  target_link_libraries(hepboost PRIVATE kernels_${name})
endfunction()

# The baseline comes first: of an inline function that several sets compile, the linker keeps the first copy.
add_instruction_set(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 32 -march=x86-64-v3 -mtune=generic)
  add_instruction_set(avx512 64 -march=x86-64-v4 -mtune=generic -mavx512vbmi -mavx512vbmi2 -mprefer-vector-width=512)
endif()

install(TARGETS hepboost EXPORT hepboostTargets LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
