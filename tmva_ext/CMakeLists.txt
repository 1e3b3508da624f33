find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)

# There is no dictionary: in ROOT's interpreter, each header loads the library.
add_library(hepboost_tmva SHARED ${sources})
set_target_properties(hepboost_tmva PROPERTIES EXPORT_NAME tmva INSTALL_RPATH "${origin};${ROOT_LIBRARY_DIR}")
set_target_properties(hepboost_tmva PROPERTIES ${in_batches})
target_compile_options(hepboost_tmva PRIVATE -Wall -Wextra)
target_include_directories(hepboost_tmva PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:include>)
target_link_libraries(hepboost_tmva PUBLIC hepboost ROOT::TMVA ROOT::TreePlayer ROOT::ROOTDataFrame)
target_link_libraries(hepboost_tmva PRIVATE ZLIB::ZLIB ROOT::XMLParser)

install(TARGETS hepboost_tmva EXPORT hepboostTargets LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
