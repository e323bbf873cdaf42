# Each .pyx in this folder becomes intnn.native.NAME. Each one in vector/ is compiled once per instruction set, as
# intnn.native.LEVEL.NAME, and intnn.native.load picks among them at run time.
cmake_minimum_required(VERSION 3.26)
project(intnn LANGUAGES C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)

if(MSVC)
  set(x86_64_v3_flags /arch:AVX2)
  set(x86_64_v4_flags /arch:AVX512)
else()
  # Without fused multiply-adds, every instruction set rounds alike and a seed gives one model.
  add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
  set(x86_64_v3_flags -march=x86-64-v3)
  set(x86_64_v4_flags -march=x86-64-v4 -mprefer-vector-width=512)
endif()

set(levels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND levels x86_64_v3 x86_64_v4)
endif()

function(cythonize name source)
  add_custom_command(
    OUTPUT ${name}.c
    DEPENDS ${source}
    DEPFILE ${name}.c.dep
    COMMAND Python::Interpreter -m cython -3 --depfile -I ${CMAKE_CURRENT_SOURCE_DIR}
            -X boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False
            ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.c
    VERBATIM)
endfunction()

function(add_extension name level)
  set(target ${name}_${level})
  python_add_library(${target} MODULE ${name}.c WITH_SOABI USE_SABI 3.11)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY modules/${level})
  target_compile_options(${target} PRIVATE ${${level}_flags})
  if(name STREQUAL "graph" AND NOT MSVC)
    # Its floats only ever hold whole numbers, exactly, so fused multiply-adds change no result.
    target_compile_options(${target} PRIVATE -ffp-contract=fast)
  endif()
  if(name STREQUAL "graph" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # GCC would jam two terms of a convolution's sum together, and then leave that loop unvectorised.
    target_compile_options(${target} PRIVATE -fno-loop-unroll-and-jam)
  endif()
  install(TARGETS ${target} DESTINATION intnn/native/${level})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.pyx)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  cythonize(${name} ${source})
  add_extension(${name} "")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS vector/*.pyx)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  cythonize(${name} ${source})
  foreach(level IN LISTS levels)
    add_extension(${name} ${level})
  endforeach()
endforeach()
