find_package(ZLIB REQUIRED)
find_package(FastFloat REQUIRED)
find_library(HOPVEC_CSV_LIBRARY csv REQUIRED)
# Debian's CMake package for libzip needs its command-line tools too.
find_library(HOPVEC_ZIP_LIBRARY zip REQUIRED)

file(GLOB io_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_io STATIC ${io_sources})
target_link_libraries(hopvec_io PUBLIC hopvec_core hopvec_internal fmt::fmt
                                PRIVATE ZLIB::ZLIB FastFloat::fast_float ${HOPVEC_CSV_LIBRARY}
                                        ${HOPVEC_ZIP_LIBRARY})
