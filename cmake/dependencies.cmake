find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# The OpenMP build of OpenBLAS shares our threads, and is safe to call from several of them. Debian
# keeps it in a folder of its own.
find_library(HOPVEC_OPENBLAS_LIBRARY openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(HOPVEC_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
# Only LAPACKE's header is used. Its library would load whichever LAPACK the system prefers, beside
# the one in this OpenBLAS.
find_path(HOPVEC_LAPACKE_INCLUDE lapack.h REQUIRED)
add_library(hopvec_openblas INTERFACE)
target_link_libraries(hopvec_openblas INTERFACE ${HOPVEC_OPENBLAS_LIBRARY})
target_include_directories(hopvec_openblas SYSTEM INTERFACE ${HOPVEC_OPENBLAS_INCLUDE}
                                                            ${HOPVEC_LAPACKE_INCLUDE})

find_library(HOPVEC_LBFGS_LIBRARY lbfgs REQUIRED)
find_path(HOPVEC_LBFGS_INCLUDE lbfgs.h REQUIRED)
add_library(hopvec_lbfgs INTERFACE)
target_link_libraries(hopvec_lbfgs INTERFACE ${HOPVEC_LBFGS_LIBRARY})
target_include_directories(hopvec_lbfgs SYSTEM INTERFACE ${HOPVEC_LBFGS_INCLUDE})
